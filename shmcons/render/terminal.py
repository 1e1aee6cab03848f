"""Tables and progress bars. A pipe gets plain text, and no text is ever read as markup."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from shmcons.render.text import cell, printable

if TYPE_CHECKING:  # rich takes longer to import than a small check to run, and JSON does without it
    from rich.console import Console

_PIPE_WIDTH = 10_000  # never wrap or cut what another program reads


def console() -> "Console":
    from rich.console import Console

    terminal = sys.stdout.isatty()
    return Console(
        force_terminal=terminal,
        width=None if terminal else _PIPE_WIDTH,
        markup=False,
        emoji=False,
        highlight=False,
    )


def say(line: str = "", style: str = "") -> None:
    from rich.text import Text

    console().print(Text(printable(line), style=style), soft_wrap=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table after a blank line. Columns of numbers are aligned right."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    body = list(rows)
    grid = Table(box=box.SIMPLE_HEAD if sys.stdout.isatty() else None, pad_edge=False, show_edge=False)
    for index, heading in enumerate(headings):
        numeric = any(isinstance(row[index], int | float) for row in body)
        grid.add_column(Text(printable(heading)), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        grid.add_row(*(Text(cell(value)) for value in row))
    screen = console()
    with screen.capture() as captured:
        screen.print(grid)
    print("", *(line.rstrip() for line in captured.get().splitlines()), sep="\n")


@contextmanager
def progress() -> Iterator[Callable[[str, float, float], None]]:
    """Gives show(label, done, total), which draws a bar on stderr if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda label, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        BarColumn(20),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", visible=False)
        yield lambda label, done, total: bar.update(
            task, description=label, completed=done, total=total, visible=True
        )
