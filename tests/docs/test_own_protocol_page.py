"""docs/own-protocol.md, followed from top to bottom."""

import re
import shlex
import subprocess
import sys

import pytest
from support import ROOT, command


def without_times(output):
    output = re.sub(r"[\d.]+ s\)|[\d.]+(?= +(holds|violated))", "", output)
    return [line.split() for line in output.splitlines()]


def follow(page, place):
    """What each command of the page shows, and what it prints."""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.M | re.S):
        if language == "python":
            source = place / block.split()[1]
            source.write_text(block)
            subprocess.run([sys.executable, "-B", source], cwd=place, check=True, capture_output=True)
        elif language == "diff":
            lines = block.splitlines(keepends=True)
            old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            source.write_text(source.read_text().replace(old, new))
        else:
            typed, _, shown = block.partition("\n")
            yield typed, shown, command(*shlex.split(typed.removeprefix("$ shmcons ")), cwd=place)


@pytest.mark.slow
def test_the_page_prints_what_it_shows(tmp_path):
    statuses = []
    for _, shown, done in follow((ROOT / "docs/own-protocol.md").read_text(), tmp_path):
        assert without_times(done.stdout) == without_times(shown), done.stderr
        statuses.append(done.returncode)
    assert statuses == [1, 0, 1]
    assert (tmp_path / "heat.png").exists()
