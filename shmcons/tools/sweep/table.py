"""A sweep's file, as CSV or JSON. It is whole at every moment, and a sweep resumes from its rows."""

import codecs
import csv
import math
import re
import time
from decimal import Decimal
from pathlib import Path
from typing import Any

from shmcons.files import check_writable, read_text, replacing
from shmcons.sim.machines import is_machine
from shmcons.tools.sweep.folder_lock import alone_in
from shmcons.tools.sweep.sheets import CsvSheet, JsonSheet
from shmcons.tools.sweep.sheets import Row as Row

Key = tuple[Any, ...]

_ARGUMENTS = {"procs": int, "protocol": str, "schedule": str, "seed": int, "inputs": str, "constants": str}
_KEY = (*_ARGUMENTS, "source_hash")
TIMES = ("time", "latency", "misses")  # on a machine
_OPTIONAL = ("line_hot_spot", *TIMES, "warning", "source_hash")  # a table may lack these columns
MEASURES = {
    **dict.fromkeys(("value", "fallbacks", "work", "hotness", "hot_spot", "contention_cost", "overlap"), int),
    "seconds": float,
    **dict.fromkeys(("engine", "violation", "incomplete"), str),
    **dict.fromkeys(("line_hot_spot", *TIMES), int),
    "warning": str,
}
_COLUMNS = {**_ARGUMENTS, **MEASURES, "source_hash": str}
_GROUPED = re.compile(r"(-?[1-9]\d{0,2}([,. \xa0\u202f'’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,]0+)?").fullmatch
_THOUSANDS_OR_DECIMALS = re.compile(r"(-?[1-9]\d{0,2})([.,])000").fullmatch
_SCIENTIFIC = re.compile(r"\d(?:\.\d+)?e\+\d\d").fullmatch  # R writes 100000 as 1e+05
_MISSING = "NA"  # R's empty cell
_PAUSE = 20  # times as long as the last save took, so that saving never dominates


class Table:
    """Leaving it as a context saves whatever is unsaved. With no path, it lives in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.rows: dict[Key, Row] = {}
        """The runs that need no repeating, and those that have just been added."""
        self._unsaved: list[Row] = []
        self._save_at = 0.0
        if path:
            if path.suffix.lower() not in (".csv", ".json"):
                raise ValueError(f"cannot tell the format of {path}; end its name with .csv or .json")
            check_writable(path)
            for key, row in reversed(_read(path)[1]):
                if _is_whole(row) and not (row["violation"] or row["incomplete"]):
                    self.rows[key] = row

    def __enter__(self) -> "Table":
        return self

    def __exit__(self, *_: object) -> None:
        self._save()

    def add(self, row: Row) -> None:
        self.rows[_key_of(row)] = row
        self._unsaved.append(row)
        if (
            time.monotonic() >= self._save_at
            and self.path
            and (self.path.is_file() or not self.path.exists())
        ):
            self._save()  # a pipe or a device gets the table once, at the end

    def _save(self) -> None:
        """The file is read again, since another sweep or a user may have added to it."""
        if not (self.path and self._unsaved):
            return
        began = time.monotonic()
        with alone_in(self.path.resolve().parent):
            sheet, found = _read(self.path)
            failed = {
                (key, row["violation"] if _is_whole(row) else None): index
                for index, (key, row) in enumerate(found)
                if not _is_whole(row) or row["violation"] or row["incomplete"]
            }
            for row in self._unsaved:  # the record of a violation gives way only to the same violation
                sheet.put(failed.get((_key_of(row), row["violation"]), failed.get((_key_of(row), None))), row)
            encoding = _encoding(self.path)
            with replacing(self.path) as file:
                file.write(sheet.text().encode(encoding, errors="backslashreplace"))
        self._unsaved, self._save_at = [], time.monotonic() + _PAUSE * (time.monotonic() - began)


def _encoding(path: Path) -> str:
    """Without its byte order mark, Excel would misread the user's own text."""
    has_mark = path.is_file() and path.read_bytes().startswith(codecs.BOM_UTF8)
    return "utf-8-sig" if has_mark else "utf-8"


def _read(path: Path) -> tuple[CsvSheet | JsonSheet, list[tuple[Key, Row]]]:
    text = read_text(path) if path.is_file() else ""
    try:
        is_json = path.suffix.lower() == ".json"
        sheet = JsonSheet(text, list(_COLUMNS)) if is_json else CsvSheet(text, list(_COLUMNS), _OPTIONAL)
        rows = [_typed(cells, number) for number, cells in enumerate(sheet.rows(), 1)]
        if rows and not any(row["procs"] for row in rows):
            raise ValueError("it has no column 'procs' with a number in it")
    except (ValueError, RecursionError, csv.Error) as error:
        raise ValueError(f"cannot resume from {path}: {error}; mend it, or name another file") from None
    return sheet, [(_key_of(row), row) for row in rows]


def _key_of(row: Row) -> Key:
    return tuple(row[column] for column in _KEY)


def _is_whole(row: Row) -> bool:
    """The engine is the last cell that is never empty, other than a machine's times."""
    needed = ("work", "fallbacks", "time", "latency") if _is_timed(row) else ("work", "fallbacks")
    return row["engine"] in ("compiled", "interpreted") and None not in map(row.get, needed)


def _is_timed(row: Row) -> bool:
    """In any other row, a column named time is the user's own."""
    return is_machine(row["schedule"] or "")


def _text(cells: Row, column: str) -> str:
    text = "" if cells.get(column) is None else str(cells[column]).strip()
    return "" if text == _MISSING and column != "protocol" else text  # a class may have that name


def _whole(text: str, seconds: str) -> int:
    """A spreadsheet may group the digits, and pandas saves a column that has a gap with decimals.

    45.000 could be either. The row's `seconds` is a fraction, and so shows how decimals were written.
    """
    if ambiguous := _THOUSANDS_OR_DECIMALS(text):
        digits, sign = ambiguous.groups()
        if re.fullmatch(rf"\d+[{sign}]\d{{3}}", seconds):
            return int(digits)
        if sign in seconds or not re.search("[.,]", seconds):
            raise _AmbiguousError(f", which may be {digits} or {digits}000")
    if grouped := _GROUPED(text):
        return int(grouped[1].replace(grouped[2], ""))
    return int(f"{Decimal(text):f}" if _SCIENTIFIC(text) else re.sub(r"[.,]0+$", "", text))


class _AmbiguousError(ValueError):
    pass


def _typed(cells: Row, number: int) -> Row:
    row: Row = {}
    is_run = _text(cells, "protocol") and _text(cells, "engine")
    for column, kind in _COLUMNS.items():
        text = _text(cells, column) if column not in TIMES or _is_timed(row) else ""
        try:
            if not text:
                row[column] = "" if column in ("constants", "source_hash") else None
            elif kind is int:
                row[column] = _whole(text, _text(cells, "seconds"))
            else:
                row[column] = _fraction(text) if kind is float else text
        except ValueError as error:
            if is_run:
                doubt = error if isinstance(error, _AmbiguousError) else ""
                raise ValueError(f"row {number} has {text!r} for {column}{doubt}") from None
            row[column] = None  # a remark, a total, or a row that was cut here
    return row


def _fraction(text: str) -> float:
    if not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError(text)
    return number
