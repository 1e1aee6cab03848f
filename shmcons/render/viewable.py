"""Gives a result `to_html`, and shows it as that page in a notebook (docs/simulator.md)."""

from pathlib import Path
from typing import TYPE_CHECKING

from shmcons.files import AnyPath, replacing

if TYPE_CHECKING:
    from shmcons.render.page.document import Page


class Viewable:
    def to_html(self, path: AnyPath | None = None) -> str | None:
        """Write one page that needs no server and no network. With no path, return its text."""
        if path is None:
            return self._page().html()
        with replacing(Path(path).expanduser()) as file:
            file.write(self._page().html().encode())
        return None

    def _repr_html_(self) -> str | None:
        return self._page().embedded()

    def _page(self) -> "Page":
        raise NotImplementedError
