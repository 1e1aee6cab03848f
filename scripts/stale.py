#!/usr/bin/env python
"""Exit 1 if a compiled module is missing or older than its sources."""

import runpy
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def outdated(missing_too: bool) -> list[Path]:
    """The sidecars whose extension module would shadow newer source."""
    build = runpy.run_path(str(ROOT / "setup.py"))
    sidecars = [ROOT / each for each in build["sidecars"](ROOT)]
    declarations = max(path.stat().st_mtime for path in [*sidecars, ROOT / "shmcons/registers/machine.h"])

    def is_outdated(sidecar: Path) -> bool:
        built = sidecar.with_suffix(EXTENSION_SUFFIXES[0])
        if not built.exists():
            return missing_too
        return built.stat().st_mtime < max(declarations, build["source_of"](sidecar).stat().st_mtime)

    return list(filter(is_outdated, sidecars))


if __name__ == "__main__":
    sys.exit(bool(outdated(missing_too=True)))
