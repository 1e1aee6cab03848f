"""The manual's examples, run as printed. Two pages that need more have tests of their own."""

import os
import re
import subprocess
import sys
import sysconfig

import pytest
from support import ROOT

import shmcons

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
TESTED_ELSEWHERE = ("recipes.md", "own-protocol.md")


def examples(language):
    found = {
        name: "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))
        for name, page in PAGES.items()
        if name not in TESTED_ELSEWHERE
    }
    return [pytest.param(text, id=name) for name, text in found.items() if text]


def run(command, place):
    path = f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"
    done = subprocess.run(
        command, cwd=place, env={**os.environ, "PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", examples("python"))
@pytest.mark.slow
def test_the_python_runs(source, tmp_path):
    (tmp_path / "example.py").write_text(source)
    run([sys.executable, "example.py"], tmp_path)


@pytest.mark.parametrize("script", examples("sh"))
@pytest.mark.slow
def test_the_commands_run(script, tmp_path):
    installed = re.sub(r"^scripts/test.*", "", script.replace("scripts/run", "shmcons"), flags=re.M)
    assert run(["bash", "-ec", installed], tmp_path)


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_somewhere(name):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[name].read_text()):
        target = PAGES[name].parent / (file or name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_table_of_constants_has_the_real_values():
    rows = re.findall(r"^\| `(\w+)` \|[^|]*\| ([\d,]+) \|", PAGES["protocol.md"].read_text(), re.M)
    assert {name: int(value.replace(",", "")) for name, value in rows} == shmcons.Constants().resolve(64)
