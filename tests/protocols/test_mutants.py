"""Each unsafe variant is patched into a copy of the source, which runs interpreted. `check` must catch it."""

import os
import re
import runpy
import shutil

import pytest
from support import ROOT, command_json, copy_unbuilt

TABLES = [runpy.run_path(str(path)) for path in sorted((ROOT / "tests/mutants").glob("*.py"))]
# The fences whose comment says "mutant NAME": the check that needs each, and what it then finds.
FENCES = {name: each for table in TABLES for name, each in table["FENCES"].items()}
# Unsafe under any memory model: the check, what it finds, the file, and each (text, replacement).
VARIANTS = {name: each for table in TABLES for name, each in table["VARIANTS"].items()}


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
    copy_unbuilt(home)
    for compiled in (ROOT / "shmcons/checker/flat").glob("*.so"):  # the search knows no protocol
        shutil.copy(compiled, home / compiled.relative_to(ROOT))
    found = command_json("check", "write-once", "race", "--quick", cwd=home)
    assert (found["verdict"], found["engine"]) == ("holds", "interpreted")
    return home / "shmcons"


@pytest.fixture
def catch(original, tmp_path):
    def catch(path, edits, *arguments):
        source = shutil.copytree(original, tmp_path / "shmcons", copy_function=os.link) / path
        text = source.read_text()
        for old, new in edits:
            assert text.count(old) == 1, f"this mutant no longer fits {path}"
            text = text.replace(old, new)
        source.unlink()  # or the original would change too
        source.write_text(text)
        caught = command_json("check", *arguments, status=1, cwd=tmp_path)["checks"][-1]
        assert caught["trace"]
        return caught

    return catch


def test_every_mutant_that_a_comment_names_is_here():
    assert sorted(name for name, _, _ in marked_fences()) == sorted(FENCES)


@pytest.mark.slow
@pytest.mark.parametrize("name", FENCES)
def test_a_dropped_fence_is_caught_under_tso_alone(name, catch):
    part, reason = FENCES[name]
    ((path, line),) = [(path, line) for each, path, line in marked_fences() if each == name]
    caught = catch(path, [(line, re.sub(r"\S*port\.fence\(\)", "pass", line))], part)
    assert caught["memory"] == "tso"  # each check runs under SC first
    assert reason in caught["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("name", VARIANTS)
def test_an_unsafe_variant_is_caught_even_under_sc(name, catch):
    part, reason, path, *edits = VARIANTS[name]
    assert reason in catch(path, edits, part, "--memory", "sc")["reason"]
