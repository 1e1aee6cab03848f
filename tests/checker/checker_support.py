from unittest import mock

from shmcons.checker.fingerprint import process


def by_history_alone():
    """Within this, the checker sees no frame, and knows a process by every reply that it has had."""
    return mock.patch.object(process, "can_read_frames", lambda: False)
