"""Makes and saves the figures of plots. matplotlib is optional, so it is imported only when one is drawn."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from shmcons.files import check_writable, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def check_plot(path: Path | None) -> None:
    if find_spec("matplotlib") is None:
        raise ValueError("a plot needs matplotlib; install the extra with: pip install '.[plot]'")
    if path is None:
        return
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"cannot tell the format of {path}; end its name with {', '.join(_FORMATS)}")
    check_writable(path)


def new_figure(width: float, height: float) -> "Figure":
    """A figure of this many inches that needs no screen."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def save(figure: "Figure", path: Path | None) -> "Figure":
    if path is not None:
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower())
    return figure
