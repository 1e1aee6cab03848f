"""What every part of the evidence is given, and how its tables get onto the page."""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import NamedTuple

from shmcons.render.terminal import cell

Tables = dict[str, str]


class Study(NamedTuple):
    pool: Executor
    jobs: int
    pictures: Path
    quick: bool
    """Tiny sizes, which only show that the script works."""


def markdown(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    table = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(map(cell, row))} |\n" for row in table)


def with_tables(page: str, tables: Tables) -> str:
    marked = re.compile(r"(<!-- table: (\w+) -->\n\n)((?:\|.*\n)*)")
    return marked.sub(lambda match: match[1] + tables.get(match[2], match[3]), page)
