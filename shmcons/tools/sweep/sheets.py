"""The rows of a CSV or JSON file, kept as a user left them: with their own columns, titles and separators."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

Row = dict[str, Any]

_SEPARATORS = ",;\t"
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


class JsonSheet:
    def __init__(self, text: str, columns: Sequence[str]) -> None:
        self._columns = columns
        self._objects: list[Row] = json.loads(text.strip() or "[]")
        if not isinstance(self._objects, list) or not all(isinstance(each, dict) for each in self._objects):
            raise ValueError("it is not a list of rows")

    def rows(self) -> list[Row]:
        return list(map(self._row, range(len(self._objects))))

    def put(self, index: int | None, row: Row) -> None:
        """In place of our cells of one row, or as a new row."""
        if index is None:
            self._objects.append(row)
        else:
            self._objects[index] = {**self._row(index), **row}

    def _row(self, index: int) -> Row:
        return {_known(name, self._columns): cell for name, cell in self._objects[index].items()}

    def text(self) -> str:
        return "[\n" + ",\n".join(map(json.dumps, self._objects)) + "\n]\n"


class CsvSheet:
    def __init__(self, text: str, columns: Sequence[str], optional: Sequence[str]) -> None:
        """Optional columns that it lacks are added to the right of every cell."""
        self._columns = columns
        self._separator, self._above = ",", [list(columns)]  # the headings, after any titles
        self._records: list[list[str]] = []
        if text.strip():
            self._separator, self._above, self._records = self._split(text)
        headings = self._above[-1]
        if added := [
            column for column in optional if column not in [_known(name, columns) for name in headings]
        ]:
            headings += [""] * (max(map(len, self._records), default=0) - len(headings)) + added
        names = [_known(name, columns) for name in headings]
        self._places = {column: names.index(column) for column in columns if column in names}
        if missing := [column for column in columns if column not in names]:
            raise ValueError(f"it has no column {missing[0]!r}")

    def rows(self) -> list[Row]:
        """A row that is cut short lacks its last columns."""
        return [
            {
                column: _unguarded(record[place])
                for column, place in self._places.items()
                if place < len(record)
            }
            for record in self._records
        ]

    def put(self, index: int | None, row: Row) -> None:
        if index is None:
            self._records.append([])
        record = self._records[-1 if index is None else index]
        record += [""] * (len(self._above[-1]) - len(record))
        for column, place in self._places.items():
            record[place] = _guarded(row[column])

    def text(self) -> str:
        file = io.StringIO()
        csv.writer(file, delimiter=self._separator).writerows([*self._above, *self._records])
        return file.getvalue()

    def _split(self, text: str) -> tuple[str, list[list[str]], list[list[str]]]:
        for separator in _SEPARATORS:
            records = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
            for count, record in enumerate(records, 1):
                if len({_known(cell, self._columns) for cell in record} & {*self._columns}) > 1:
                    return (
                        separator,
                        records[:count],
                        [each for each in records[count:] if "".join(each).strip()],
                    )
        raise ValueError(
            f"it has no column {self._columns[0]!r} among cells that commas, semicolons or tabs separate"
        )


def _known(name: str, columns: Sequence[str]) -> str:
    plain = name.strip().lower().replace(" ", "_")
    return plain if plain in columns else name


def _guarded(cell: object) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(cell, str) and cell.lstrip("'").startswith(_FORMULA_SIGNS):
        return f"'{cell}"
    return "" if cell is None else str(cell)


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if cell.lstrip("'").startswith(_FORMULA_SIGNS) else cell
