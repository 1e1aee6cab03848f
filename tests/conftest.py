import runpy
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_sessionstart():
    stale = runpy.run_path(str(Path(__file__).parent.parent / "scripts/stale.py"))["outdated"](False)
    if stale:
        pytest.exit(f"the compiled {stale[0].stem} is older than its source; scripts/test rebuilds it", 2)
