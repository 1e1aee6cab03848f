"""SHMCONS_DIR, group folders, and what systemd does to the folder."""

import os
import stat

import pytest
from handles.agreement_support import Child, file_of, private_folder

import shmcons
from shmcons import BlockError, Cell, Lease
from shmcons.blocks import logout

GROUP, MEMBER, OTHER_MEMBER, STRANGER = 61000, 61001, 61002, 61003
folder = pytest.fixture(private_folder)
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it changes its user")


def as_user(uid, body):
    def run():
        os.setgroups([] if uid == STRANGER else [GROUP])
        os.setgid(uid)
        os.setuid(uid)
        return body()

    return Child(run).result()


def take(name="job"):
    with Lease(name).acquire(timeout=0) as term:
        return term.token


USES = {
    "decide": lambda: shmcons.decide("name", 1),
    "cell": lambda: Cell("name").update(abs),
    "attach": lambda: Cell("name", create=False),
    "lease": take,
    "once": lambda: shmcons.once("name", int),
    "consensus": lambda: shmcons.Consensus(2).propose(1, seat=0),
    "names": lambda: shmcons.names(),
    "remove": lambda: shmcons.remove("name", if_idle=True),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("place", ["absent", "file"])
def test_a_missing_folder_is_an_error(tmp_path, monkeypatch, use, place):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SHMCONS_DIR", str(tmp_path / place))
    with pytest.raises(BlockError, match=f"{place}.*SHMCONS_DIR"):
        USES[use]()


def test_blocks_lie_in_the_folder_and_a_handle_stays_there(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    monkeypatch.setenv("SHMCONS_DIR", f"{folder.name}/")
    cell, lease = Cell("cell"), Lease("lease")
    assert shmcons.once("once", lambda: "x" * 1000) == "x" * 1000
    assert shmcons.names() == ["cell", "lease", "once"] and file_of("cell").parent == folder
    assert {stat.S_IMODE(each.stat().st_mode) for each in folder.iterdir()} == {0o600}
    monkeypatch.chdir("/")
    with lease.acquire(timeout=0):
        assert cell.update(lambda number: number + 1) == 1


@pytest.mark.slow
@needs_root
@pytest.mark.parametrize("mode", [0o2770, 0o2775, 0o3775], ids=oct)
def test_a_group_folder_is_shared_by_its_group_alone(folder, mode):
    os.chown(folder, 0, GROUP)
    folder.chmod(mode)
    with Lease("job").acquire() as term, pytest.raises(TimeoutError):
        as_user(MEMBER, take)
    assert term.token < as_user(MEMBER, take) < as_user(OTHER_MEMBER, take) < take()
    for uid, expected in (MEMBER, 1), (OTHER_MEMBER, 2):
        assert as_user(uid, lambda: Cell("ids").update(lambda last: last + 1)) == expected
    assert "ids" in as_user(OTHER_MEMBER, shmcons.names)
    with pytest.raises(PermissionError):
        as_user(STRANGER, file_of("ids").read_bytes)
    with pytest.raises(BlockError):
        as_user(STRANGER, lambda: Cell("ids"))


@needs_root
@pytest.mark.parametrize("mode", [0o777, 0o2777], ids=oct)
def test_a_strangers_block_is_never_trusted(folder, mode):
    os.chown(folder, 0, GROUP)
    folder.chmod(mode)
    as_user(STRANGER, lambda: (shmcons.decide("key", "planted"), file_of("key").chmod(0o660)))
    with pytest.raises(BlockError, match="another user"):
        shmcons.decide("key", "secret")


MAIN, DROP_IN = "etc/systemd/logind.conf", "usr/lib/systemd/logind.conf.d/10.conf"


@pytest.mark.parametrize(
    ("uid", "place", "files", "warns"),
    [
        (1000, "", {MAIN: "[Login]\n#RemoveIPC=no\n"}, True),
        (1000, "/dev/shm/app", {}, True),
        (1000, "", {MAIN: "[Login]\r\nRemoveIPC = No\r\n"}, False),
        (1000, "", {MAIN: "RemoveIPC=no", DROP_IN: "RemoveIPC=yes"}, True),
        (1000, "", {DROP_IN: "RemoveIPC=no", "etc/systemd/logind.conf.d/10.conf": ""}, True),
        (1000, "/run/app", {}, False),
        (999, "", {}, False),
        (0, "/run/user/0/app", {MAIN: "RemoveIPC=no"}, True),
        (0, "/run/user/0/app", {"var/lib/systemd/linger/root": ""}, False),
    ],
)
def test_deletion_at_logout_follows_loginds_rules(tmp_path, monkeypatch, uid, place, files, warns):
    monkeypatch.setattr(logout, "ROOT", tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: uid)
    monkeypatch.setenv("SHMCONS_DIR", place)
    for file, text in files.items():
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(text)
    assert logout.deletion_at_logout() is None  # no systemd runs
    (tmp_path / "run/systemd/system").mkdir(parents=True)
    assert bool(logout.deletion_at_logout()) == warns
