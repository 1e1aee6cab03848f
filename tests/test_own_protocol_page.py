"""docs/own-protocol.md, followed from top to bottom."""

import re
import shlex

from support import ROOT, command


def without_times(output):
    output = re.sub(r"\([\d.]+ s\)|[\d.]+(?= +(holds|violated))", "", output)
    return [line.split() for line in output.splitlines()]


def test_the_page_prints_what_it_shows(tmp_path):
    source, statuses = tmp_path / "ladder.py", []
    page = (ROOT / "docs/own-protocol.md").read_text()
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.M | re.S):
        if language == "python":
            source.write_text(block)
        elif language == "diff":
            lines = block.splitlines(keepends=True)
            old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            source.write_text(source.read_text().replace(old, new))
        else:
            typed, _, shown = block.partition("\n")
            done = command(*shlex.split(typed.removeprefix("$ shmcons ")), cwd=tmp_path)
            assert without_times(done.stdout) == without_times(shown), done.stderr
            statuses.append(done.returncode)
    assert statuses == [1, 0, 0]
