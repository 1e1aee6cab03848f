"""What the two checks of an installed shmcons share. They run with no test tools installed."""

import json
import subprocess
import sys
from typing import Any


def command(*arguments: object, status: int = 0, **options: Any) -> subprocess.CompletedProcess[str]:
    line = [sys.executable, "-m", "shmcons", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == status, f"{arguments} exited with {done.returncode}:\n{done.stderr}"
    return done


def command_json(*arguments: object, **options: Any) -> Any:
    return json.loads(command(*arguments, "--json", **options).stdout)


def passed(what: str) -> None:
    print(f"ok: {what}", flush=True)
