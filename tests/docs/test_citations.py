"""A page or a file that the source cites exists."""

import re

from support import ROOT

SOURCES = [
    path
    for folder in ("shmcons", "scripts")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".py", ".pyx", ".pxd", ".js")
]


def dangling(pattern, sources, exists):
    cited = {(path, name) for path in sources for name in re.findall(pattern, path.read_text())}
    assert cited
    return sorted(f"{path.relative_to(ROOT)} cites {name}" for path, name in cited if not exists(name))


def test_cited_pages_exist():
    assert dangling(r"\bdocs/[\w/-]+\.(?:md|ipynb)", SOURCES, lambda name: (ROOT / name).exists()) == []


def test_cited_modules_exist():
    known = [path.as_posix() for path in [*SOURCES, *(ROOT / "tests").rglob("*.py")]]
    pattern = r"(?<![\w/.}])\w+(?:/\w+)+\.pyx?\b"
    sources = [*SOURCES, ROOT / "docs/architecture.md"]
    assert dangling(pattern, sources, lambda name: any(each.endswith(f"/{name}") for each in known)) == []


def test_every_package_says_what_is_in_it():
    assert [path for path in SOURCES if path.name == "__init__.py" and path.read_text()[:3] != '"""'] == []
