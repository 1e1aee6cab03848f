"""The folder that holds the blocks, and who shares them.

Blocks are private to their user, except in a *group folder*: one that is setgid and writable by its group.
"""

import errno
import os
import stat

from shmcons.blocks.kernel import path_status, variable
from shmcons.errors import BlockError

DEFAULT_FOLDER = "/dev/shm"

_GROUP_FOLDER = stat.S_ISGID | stat.S_IWGRP


def current_folder() -> str:
    given = variable("SHMCONS_DIR")
    return os.path.abspath(os.path.expanduser(given)) if given else DEFAULT_FOLDER


def folder_status(folder: str) -> tuple[int, int]:
    """Its group and its mode."""
    try:
        if (status := path_status(f"{folder}/")) is None:
            raise FileNotFoundError(errno.ENOENT, "there is no such folder")
    except OSError as error:
        if error.errno is None:  # a signal handler's
            raise
        raise unusable(folder, error) from None
    return status[1:]


def unusable(folder: str, error: OSError) -> BlockError:
    return BlockError(
        f"cannot keep blocks in {folder}: {error.strerror}; make that folder, or name another in SHMCONS_DIR"
    )


def sharing_group(folder: str) -> int | None:
    """The group whose blocks the folder holds, if it is a group folder."""
    group, mode = folder_status(folder)
    return group if mode & _GROUP_FOLDER == _GROUP_FOLDER else None


def new_file_mode(folder: str) -> int:
    return 0o600 if sharing_group(folder) is None else 0o660


def is_groups(folder: str, file: os.stat_result) -> bool:
    """Whether a member of a group folder's group made this file there."""
    if file.st_gid != sharing_group(folder):
        return False
    # Where anybody may make a file, a stranger's gets the folder's group too.
    is_public = folder_status(folder)[1] & stat.S_IWOTH
    return not is_public or file.st_uid in (0, os.geteuid()) or _is_member(file.st_uid, file.st_gid)


def is_ours(folder: str, file: os.stat_result) -> bool:
    return file.st_uid == os.geteuid() or is_groups(folder, file)


def _is_member(uid: int, gid: int) -> bool:
    import pwd  # it may load the system's name services

    try:
        user = pwd.getpwuid(uid)
    except KeyError:
        return False
    return gid in os.getgrouplist(user.pw_name, user.pw_gid)
