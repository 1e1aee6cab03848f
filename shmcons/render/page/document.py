"""Puts a page together from its data and the files beside this one.

Users' text reaches the markup only escaped, and the scripts only as data that they show as text.
"""

import base64
import gzip
import json
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

from shmcons.render.text import readable

GOOD, BAD, PLAIN = "good", "bad", "plain"

_SCRIPTS = (
    "elements.js",
    "list.js",
    "history.js",
    "panels.js",
    "steps.js",
    "maps.js",
    "heat.js",
    "marks.js",
    "player.js",
)


View = dict[str, Any] | None
"""The data of one view, if the page has it."""


class Page(NamedTuple):
    title: str
    tone: str
    lines: Sequence[str]
    """Shown under the title."""
    steps: View = None
    heat: View = None

    def html(self) -> str:
        views = {"steps": self.steps, "heat": self.heat}
        return Template(_read("page.html")).substitute(
            title=_text(self.title),
            tone=self.tone,
            lines="".join(f"<p>{_text(line)}</p>" for line in self.lines),
            style=_read("page.css"),
            script="\n".join(map(_read, _SCRIPTS)),
            data=packed(json.dumps(views, separators=(",", ":")).encode()),
        )

    def embedded(self) -> str:
        """For a notebook. A frame keeps its styles and keys apart from the page's."""
        if self.steps is None and self.heat is None:
            return "".join(
                [f"<p><b>{_text(self.title)}</b></p>", *(f"<p>{_text(each)}</p>" for each in self.lines)]
            )
        return (
            f'<iframe title="{_text(self.title)}" sandbox="allow-scripts" '
            f'style="width: 100%; height: 680px; border: 0" srcdoc="{escape(self.html())}"></iframe>'
        )


def packed(data: bytes) -> str:
    return base64.b64encode(gzip.compress(data, 6, mtime=0)).decode()


def _text(text: str) -> str:
    return escape(readable(text))


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
