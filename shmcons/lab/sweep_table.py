"""A sweep's file, as CSV or JSON. It is whole at every moment, and a sweep resumes from its rows."""

import csv
import io
import json
import time
from pathlib import Path
from typing import Any

from shmcons.files import replacing

Row = dict[str, Any]

_KEY = {"procs": int, "protocol": str, "schedule": str, "seed": int, "inputs": str, "constants": str}
MEASURES = {
    **dict.fromkeys(("value", "fallbacks", "work", "hotness", "hot_spot", "contention_cost", "overlap"), int),
    "seconds": float,
    **dict.fromkeys(("engine", "violation", "incomplete"), str),
}
_COLUMNS = {**_KEY, **MEASURES}
_NEVER_EMPTY = ("procs", "protocol", "schedule", "seed", "inputs", "fallbacks", "work")
_PAUSE = 20  # times as long as the last save took, so that saving never dominates


class Table:
    """Leaving it as a context saves whatever is unsaved. With no path, it lives in memory."""

    def __init__(self, path: Path | None) -> None:
        if path and path.suffix.lower() not in (".csv", ".json"):
            raise ValueError(f"cannot tell the format of {path}; end its name with .csv or .json")
        self.path = path
        self.rows: dict[tuple[Any, ...], Row] = {}
        self._others: list[Row] = []  # earlier rows of the same runs
        self._unsaved, self._save_at = False, 0.0
        for row in _read(path) if path and path.exists() else ():
            self._keep(row)

    def __enter__(self) -> "Table":
        return self

    def __exit__(self, *_: object) -> None:
        self._save()

    def add(self, row: Row) -> None:
        self._keep(row)
        self._unsaved = True
        if time.monotonic() >= self._save_at:
            self._save()

    def _keep(self, row: Row) -> None:
        key = tuple(row[column] for column in _KEY)
        if self.rows.setdefault(key, row) is not row:
            self._others.append(row)

    def _save(self) -> None:
        if not (self.path and self._unsaved):
            return
        began, rows, target = time.monotonic(), [*self.rows.values(), *self._others], self.path.resolve()
        with replacing(target) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            if _is_json(self.path):
                file.write("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")
            else:
                writer = csv.DictWriter(file, {column: None for row in rows for column in row})
                writer.writeheader()
                writer.writerows(rows)
        self._unsaved, self._save_at = False, time.monotonic() + _PAUSE * (time.monotonic() - began)


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _read(path: Path) -> list[Row]:
    """A user's own columns are kept."""
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
        if _is_json(path):
            rows = json.loads(text or "[]")
        else:
            rows = [row for row in csv.DictReader(io.StringIO(text)) if not _is_blank(row)]
        return [_typed(row, number) for number, row in enumerate(rows, 1)]
    except (ValueError, TypeError, csv.Error) as error:
        raise ValueError(f"cannot resume from {path}: {error}; mend it, or name another file") from None


def _is_blank(cells: Row) -> bool:
    return not "".join("".join(cell or "") for cell in cells.values()).strip()  # spare cells come as a list


def _typed(cells: Any, number: int) -> Row:
    if not isinstance(cells, dict) or None in cells:
        raise ValueError(f"row {number} does not have the columns of a sweep")
    row = {name.strip().lower() if name.strip().lower() in _COLUMNS else name: cells[name] for name in cells}
    for column, kind in _COLUMNS.items():
        if column not in row:
            raise ValueError(f"row {number} has no column {column!r}")
        text = "" if row[column] is None else str(row[column]).strip()
        if kind is int:
            text = text.removesuffix(".0")  # as pandas saves a column that has a gap
        try:
            if not text and column in _NEVER_EMPTY:
                raise ValueError
            row[column] = kind(text) if text or column == "constants" else None
        except ValueError:
            raise ValueError(f"row {number} has {text!r} for {column}") from None
    return row
