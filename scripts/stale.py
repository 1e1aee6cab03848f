#!/usr/bin/env python
"""Exit 1 if a compiled module is missing or older than its sources."""

import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent / "shmcons"


def outdated(missing_too: bool) -> list[Path]:
    """The sidecars whose extension module would shadow newer source."""
    sidecars = sorted(PACKAGE.rglob("*.pxd"))
    declarations = max(path.stat().st_mtime for path in [*sidecars, PACKAGE / "registers/machine.h"])
    found = []
    for sidecar in sidecars:
        built, twin = sidecar.with_suffix(EXTENSION_SUFFIXES[0]), sidecar.with_suffix(".pyx")
        source = twin if twin.exists() else sidecar.with_suffix(".py")
        if (
            built.stat().st_mtime < max(declarations, source.stat().st_mtime)
            if built.exists()
            else missing_too
        ):
            found.append(sidecar)
    return found


if __name__ == "__main__":
    sys.exit(bool(outdated(missing_too=True)))
