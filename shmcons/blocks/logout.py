"""Tells whether systemd would delete this user's blocks when the user's last session ends."""

import os
import pwd
import re
from contextlib import suppress
from pathlib import Path

from shmcons.blocks.folder import DEFAULT_FOLDER, current_folder

ROOT = Path("/")

_LAST_SYSTEM_UID = 999
_CONFIGURATION = "etc/systemd", "run/systemd", "usr/local/lib/systemd", "usr/lib/systemd"  # strongest first
_REMOVE_IPC = re.compile(r"^\s*RemoveIPC\s*=\s*(\w+)", re.MULTILINE)


def deletion_at_logout() -> str | None:
    """A warning with its remedies, or None if logging out leaves the blocks alone."""
    uid, folder = os.geteuid(), Path(current_folder()).resolve()
    if not (ROOT / "run/systemd/system").is_dir() or _lingers(uid):
        return None
    if folder.is_relative_to(f"/run/user/{uid}"):
        remedy = "run 'loginctl enable-linger'"
    elif folder.is_relative_to(DEFAULT_FOLDER) and uid > _LAST_SYSTEM_UID and _removes_ipc():
        remedy = "run 'loginctl enable-linger', set RemoveIPC=no in logind.conf"
    else:
        return None
    return (
        f"systemd deletes your blocks in {folder} when your last session ends, even those in use; "
        f"{remedy}, or name another folder in SHMCONS_DIR"
    )


def _lingers(uid: int) -> bool:
    with suppress(KeyError):  # a user with no name
        return (ROOT / "var/lib/systemd/linger" / pwd.getpwuid(uid).pw_name).exists()
    return False


def _removes_ipc() -> bool:
    """The main file comes first, and then the drop-ins by name. The last setting counts."""
    weakest_first = [ROOT / each for each in reversed(_CONFIGURATION)]
    main = [file for each in weakest_first for file in each.glob("logind.conf")][-1:]
    drop_ins = {file.name: file for each in weakest_first for file in each.glob("logind.conf.d/*.conf")}
    values = ["yes"]
    for file in *main, *map(drop_ins.__getitem__, sorted(drop_ins)):
        with suppress(OSError):
            values += _REMOVE_IPC.findall(file.read_text(errors="replace"))
    return values[-1].lower() not in ("no", "n", "false", "f", "off", "0")
