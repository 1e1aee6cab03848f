"""Shows the results of `check`: the verdict, a table, and a counterexample with a column for each seat."""

from collections.abc import Iterator, Sequence
from os.path import basename
from typing import TYPE_CHECKING, Any

from shmcons.checker.verdict import HOLDS, INCOMPLETE, VIOLATED
from shmcons.harnesses.checks import WHOLE
from shmcons.registers.port import ENGINE
from shmcons.render.terminal import say, table
from shmcons.render.text import printable
from shmcons.tools.check.result import TOTALS, Searched, overall

if TYPE_CHECKING:
    from shmcons.render.page.document import Page

_STYLES = {VIOLATED: "bold red", HOLDS: "bold green", INCOMPLETE: "bold yellow"}
_PROPERTIES = {
    "mutex": "mutual exclusion",
    "property": "the protocol's own properties",
    "holds": "holds(results)",
    "invariant": "invariant(memory)",
    "data race": "no data race",
    "deadlock": "no deadlock",
    "starvation": "no starvation",
}


def document(results: Sequence[Searched]) -> dict[str, Any]:
    return {
        "verdict": overall(results),
        "broken": results[-1].broken,
        "require": results[-1].require,
        "checked": list(dict.fromkeys(name for each in results for name in each.checked)),
        "most_steps": _most_steps(results),
        "fences": results[-1].fences,
        "engine": ENGINE,
        **{key: sum(getattr(each, key) for each in results) for key in TOTALS},
        "checks": [result.to_dict() for result in results],
    }


def show(results: Sequence[Searched]) -> None:
    say(_headline(results), _STYLES[overall(results)])
    table(("part", "procs", "size", "restarts", "memory", "states", "seconds", "verdict"), map(_row, results))
    for line in _details(results):
        say(line)


def as_text(results: Sequence[Searched]) -> str:
    return "\n".join(map(printable, [_headline(results), *_details(results)]))


def of_checks(results: Sequence[Searched]) -> "Page":
    from shmcons.render.page.document import BAD, GOOD, PLAIN, Page
    from shmcons.render.page.steps import steps_view

    if (last := results[-1]).counterexample is not None:
        subject = f"{last.part}, {last.procs} processes, memory {last.memory}"
        cure = [f"Put a fence after {_place(each)}" for each in last.fences or ()]
        return Page(f"Violated: {last.reason}.", BAD, [subject, *cure], steps_view(last.counterexample))
    title, *details = filter(None, as_text(results).split("\n"))
    searched = [
        f"{each.part}, {each.procs} processes, memory {each.memory}: {each.verdict}" for each in results
    ]
    return Page(
        title, {HOLDS: GOOD, INCOMPLETE: PLAIN, VIOLATED: BAD}[overall(results)], [*details, *searched]
    )


def _headline(results: Sequence[Searched]) -> str:
    found = document(results)
    if found["verdict"] == VIOLATED:
        return f"Violated: {results[-1].reason}."
    if found["verdict"] == INCOMPLETE:
        return "Incomplete: no violation was found, and this is not a pass."
    return f"Holds for {_coverage(results)} ({found['states']:,} states, {found['seconds']:.1f} s)."


def _coverage(results: Sequence[Searched]) -> str:
    """What a pass covers: the processes, the laps, the faults, the memory and any bound."""
    counts, last = sorted({each.procs for each in results}), results[-1]
    parts = [f"{' and '.join(map(str, counts))} {'process' if counts == [1] else 'processes'}"]
    parts.append("any number of laps" if last.forever or last.require else "one lap each")
    if last.size != WHOLE:
        parts.append("each part at its size below")
    else:
        faults = (last.kills, "kill"), (last.restarts, "restart")
        parts += [f"up to {count} {fault}{'s' * (count != 1)}" for count, fault in faults if count]
    parts.append(f"under {' and '.join(dict.fromkeys(each.memory for each in results))}")
    bounds = " and ".join(dict.fromkeys(bound for each in results for bound in each.bounds))
    cut_off = sum(each.cut_off for each in results)
    runs = f"{cut_off:,} runs were" if cut_off > 1 else "1 run was"
    return ", ".join([*parts, f"up to {bounds}, where {runs} cut off" if bounds else "with no bound"])


def _details(results: Sequence[Searched]) -> Iterator[str]:
    if overall(results) == HOLDS:
        yield from _about_a_pass(results)
    for reason, spin in dict.fromkeys(
        (each.reason, each.spin) for each in results if each.verdict == INCOMPLETE
    ):
        yield from ("", f"Incomplete because {reason}.")
        if spin:
            yield f"{spin[0].upper()}{spin[1:]}."
    if fences := results[-1].fences:
        these = "this line" if len(fences) == 1 else f"each of these {len(fences)} lines"
        yield from ("", f"It holds under {results[-1].memory} with a fence after {these}, and with no fewer:")
        yield from (f"  {_place(each)}" for each in fences)
    if (last := results[-1]).counterexample is not None:
        is_lasso = any(step["kind"] == "loop" for step in last.counterexample)
        yield from ("", f"A {'shortest ' * (not is_lasso)}counterexample, under {last.memory}:", "")
        yield from str(last.counterexample).split("\n")


def _about_a_pass(results: Sequence[Searched]) -> Iterator[str]:
    found = document(results)
    names = [_PROPERTIES.get(name, name) for name in found["checked"]]
    yield from ("", f"Checked: {', '.join([*names, 'no exception'])}.")
    for remark in dict.fromkeys(each.reason for each in results if each.reason):
        yield f"{remark[0].upper()}{remark[1:]}."
    if (steps := found["most_steps"]) is not None:
        yield f"One call takes at most {steps:,} step{'s' * (steps != 1)}."


def _place(fence: dict[str, Any]) -> str:
    return f"{basename(fence['file'])}:{fence['line']}  {fence['source']}"


def _most_steps(results: Sequence[Searched]) -> int | None:
    counts = [each.most_steps for each in results if each.most_steps is not None]
    return max(counts) if len(counts) == len(results) else None


def _row(result: Searched) -> tuple[object, ...]:
    restarts = "any" if result.restarts is None else str(result.restarts)
    size, seconds = result.size or None, round(result.seconds, 2)
    return result.part, result.procs, size, restarts, result.memory, result.states, seconds, result.verdict
