"""What every plot needs: matplotlib, which is optional, and a file that can be written."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def check_writable(path: Path) -> None:
    """Refuse before the work, not after it."""
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a directory")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no directory {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: permission denied")


def check_plot(path: Path) -> None:
    if find_spec("matplotlib") is None:
        raise ValueError("--plot needs matplotlib; install the extra with: pip install '.[plot]'")
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"cannot tell the format of {path}; end its name with {', '.join(_FORMATS)}")
    check_writable(path)


def new_figure(width: float, height: float) -> "Figure":
    """A figure of this many inches that needs no screen; write it with its savefig()."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=110, layout="constrained")
