"""Prints the result of `odds`."""

import math
from fractions import Fraction

from shmcons.render.terminal import say, table
from shmcons.tools.odds.run import ALL_RETURN, Figure, Odds

_LONGEST_FRACTION = 24  # characters


def show(found: Odds) -> None:
    subject = f"{found.protocol}, {found.procs} processes, one lap each, under sc"
    say(f"{subject}, against the {found.adversary} adversary", "bold")
    accuracy = f"within {found.error:.0e}" if found.error else "exact"
    say(f"{found.states:,} states in {found.seconds:.1f} s; {accuracy}")
    rows = [
        ("probability, under the worst scheduler", found.least),
        ("probability, under the best scheduler", found.most),
        ("expected steps, at most", found.most_steps),
        *[("probability of a cut-off, at most", found.cut_off)] * bool(found.cut_off),
    ]
    table(("figure", "value"), [(label, _text(figure)) for label, figure in rows])
    if found.event == ALL_RETURN:
        say("The class has no `holds`, so the event is only that all return.")


def _text(figure: Figure) -> str:
    if figure is None or figure == math.inf:
        return "unbounded"
    if isinstance(figure, Fraction) and figure.denominator > 1 and len(str(figure)) <= _LONGEST_FRACTION:
        return f"{figure} = {float(figure):.6g}"
    return f"{float(figure):.9f}".rstrip("0").rstrip(".")
