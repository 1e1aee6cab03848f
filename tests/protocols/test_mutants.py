"""Each unsafe variant is patched into a copy of the source, which runs interpreted. `check` must catch it."""

import re
import shutil

import pytest
from support import ROOT, command_json

AGREEMENT, VALIDITY = "agreement is broken", "validity is broken"
TWO_TAGS, WITNESSES, UNSEEN = "write-once register", "witnesses for both", "a later peek finds"

# The fences whose comment says "mutant NAME": the check that needs each, and what it then finds.
FENCES = {
    "write-once-no-first-fence": ("write-once", TWO_TAGS),
    "write-once-no-second-fence": ("write-once", TWO_TAGS),
    "exit-no-fence": ("hand-over", AGREEMENT),
    "alternate-no-fence": ("hand-over", AGREEMENT),
    "race-no-fence": ("race", AGREEMENT),
    "conciliator-no-flag-fence": ("conciliator", AGREEMENT),
    "conciliator-no-proposal-fence": ("conciliator", AGREEMENT),
    "lean-no-fence": ("lean", AGREEMENT),
    "decided-no-fence": ("decided", UNSEEN),
    "reduction-no-decided-fence": ("reduction", UNSEEN),
    "reduction-no-latest-fence": ("reduction", AGREEMENT),
    "reduction-no-door-fence": ("reduction", AGREEMENT),
    "reduction-no-first-fence": ("reduction", AGREEMENT),
    "reduction-no-contested-fence": ("reduction", AGREEMENT),
}

# Unsafe under any memory model: the check, what it finds, the file, and each (text, replacement).
VARIANTS = {
    "erase-first-word-first": (
        "hand-over",
        AGREEMENT,
        "binary/aumann_bender/write_once.py",
        ("port.store(first + 2, ERASED)", "port.store(first + 0, ERASED)"),
        ("port.store(first, ERASED)", "port.store(first + 2, ERASED)"),
    ),
    "erase-to-empty": (
        "hand-over",
        AGREEMENT,
        "binary/aumann_bender/write_once.py",
        ("ERASED = 1", "ERASED = EMPTY"),
    ),
    "erase-skips-garbage": (
        "hand-over",
        AGREEMENT,
        "binary/aumann_bender/alternate.py",
        (
            "self.exit_stage.outputs.erase(port, index)",
            "outputs = self.exit_stage.outputs\n"
            "            if outputs.read(port, index) or port.load(outputs.start + 3 * index) == EMPTY:\n"
            "                outputs.erase(port, index)",
        ),
    ),
    "exit-rereads-only-the-third-word": (
        "hand-over",
        AGREEMENT,
        "binary/aumann_bender/exit_stage.py",
        ("self.outputs.read(port, index) == tag", "port.load(self.outputs.start + 3 * index + 2) == tag"),
    ),
    "exit-without-a-second-read": (
        "hand-over",
        AGREEMENT,
        "binary/aumann_bender/exit_stage.py",
        ("self.outputs.read(port, index) == tag", "True"),
    ),
    "alternate-decides-a-candidate": (
        "hand-over",
        AGREEMENT,
        "binary/aumann_bender/alternate.py",
        (
            "return self.race.decide(port, self.starting_bit(port, bit), seat)",
            "found = self.starting_bit(port, None)\n"
            "        return self.race.decide(port, bit, seat) if found is None else found",
        ),
    ),
    "half-is-a-witness": (
        "witness",
        WITNESSES,
        "binary/aumann_bender/exit_stage.py",
        ("<= self.inputs:", "< self.inputs:"),
    ),
    "witness-against-the-width": (
        "witness",
        WITNESSES,
        "binary/aumann_bender/exit_stage.py",
        ("<= self.inputs:", "<= self.outputs.count:"),
    ),
    "inputs-are-plain-words": (
        "witness",
        WITNESSES,
        "binary/aumann_bender/counting.py",
        (
            "self.inputs.write(port, cell, 2 * (vote - ZERO) - 1, seat)",
            "port.store(self.inputs.start + 3 * cell + 2, (BIAS + 2 * (vote - ZERO) - 1) << 12)",
        ),
    ),
    "butterfly-uses-a-digit-twice": (
        "witness",
        WITNESSES,
        "binary/aumann_bender/butterfly.py",
        ("math.prod(padded[:level])", "1"),
    ),
    "votes-count-empty-cells": (
        "votes",
        VALIDITY,
        "binary/aumann_bender/convergence.py",
        ("(1 + coin) * filled", "(1 + coin) * self.sample"),
    ),
    "votes-from-an-empty-sample": (
        "votes",
        VALIDITY,
        "binary/aumann_bender/convergence.py",
        ("if filled == 0", "if False"),
    ),
    "counting-copies-an-empty-vote": (
        "votes",
        VALIDITY,
        "binary/aumann_bender/counting.py",
        ("if vote != EMPTY", "if True"),
    ),
    "race-with-a-lead-of-one": ("race", AGREEMENT, "binary/race.py", ("> round - 2", "> round - 1")),
    "race-without-withdrawing": (
        "race",
        AGREEMENT,
        "binary/race.py",
        ("elif preference != EMPTY", "elif False"),
    ),
    "race-successor-starts-afresh": (
        "race",
        AGREEMENT,
        "binary/race.py",
        ("if port.load(self.rounds + seat) == EMPTY", "if True"),
    ),
    "conciliator-hands-over-its-input": (
        "conciliator",
        AGREEMENT,
        "binary/conciliator.py",
        ("        for round in range", "        own = bit\n        for round in range"),
        ("backup.decide(port, bit, seat)", "backup.decide(port, own, seat)"),
    ),
    "lean-decides-a-round-early": (
        "lean",
        AGREEMENT,
        "binary/lean.py",
        ("marks - 2 + 1 - bit", "marks + 1 - bit"),
    ),
    "reduction-successor-republishes": (
        "reduction",
        "",
        "values/reduction.py",
        (
            "if self.has_published(port, seat, slot):\n            return False",
            "if False:\n            return False",
        ),
    ),
    "reduction-successor-wins": (
        "reduction",
        "won",
        "values/reduction.py",
        ("published_here and winner", "winner"),
    ),
    "reduction-ignores-the-shortcut": (
        "reduction",
        AGREEMENT,
        "values/reduction.py",
        ("if first == EMPTY", "if True"),
    ),
}


def marked_fences():
    return [
        (name, path.relative_to(ROOT / "shmcons"), line)
        for path in (ROOT / "shmcons").rglob("*.py")
        for line in path.read_text().splitlines()
        for name in re.findall(r"#.*\bmutant (\S+)", line)
    ]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A copy that passes, and leaves its bytecode for the mutants."""
    home = tmp_path_factory.mktemp("original")
    shutil.copytree(ROOT / "shmcons", home / "shmcons", ignore=shutil.ignore_patterns("*.so"))
    found = command_json("check", "write-once", "race", "--quick", cwd=home)
    assert (found["verdict"], found["engine"]) == ("holds", "interpreted")
    return home / "shmcons"


@pytest.fixture
def catch(original, tmp_path):
    def catch(path, edits, *arguments):
        source = shutil.copytree(original, tmp_path / "shmcons") / path
        text = source.read_text()
        for old, new in edits:
            assert text.count(old) == 1, f"this mutant no longer fits {path}"
            text = text.replace(old, new)
        source.write_text(text)
        caught = command_json("check", *arguments, status=1, cwd=tmp_path)["checks"][-1]
        assert caught["trace"]
        return caught

    return catch


def test_every_mutant_that_a_comment_names_is_here():
    assert sorted(name for name, _, _ in marked_fences()) == sorted(FENCES)


@pytest.mark.parametrize("name", FENCES)
def test_a_dropped_fence_is_caught_under_tso_alone(name, catch):
    part, reason = FENCES[name]
    ((path, line),) = [(path, line) for each, path, line in marked_fences() if each == name]
    caught = catch(path, [(line, line.replace("port.fence()", "pass"))], part)
    assert caught["memory"] == "tso"  # each check runs under SC first
    assert reason in caught["reason"]


@pytest.mark.parametrize("name", VARIANTS)
def test_an_unsafe_variant_is_caught_even_under_sc(name, catch):
    part, reason, path, *edits = VARIANTS[name]
    assert reason in catch(f"protocols/{path}", edits, part, "--memory", "sc")["reason"]
