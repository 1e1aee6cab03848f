import os
import resource
import stat
import struct
from functools import partial
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path
from types import SimpleNamespace

import pytest
from handles.agreement_support import Child, file_of, fresh_name, fresh_names, python, resources, together
from hypothesis import given
from hypothesis import strategies as st

from shmcons import Agreement, BlockError, IncompleteError, Monitor, decide
from shmcons.blocks.named import open_named
from shmcons.handles.agreement.plan import new_plan

name = pytest.fixture(fresh_name)
names = pytest.fixture(fresh_names)

SMALL = {"procs": 2, "max_bytes": 8, "protocol": "lean"}


def refusal(name):
    """Why a caller is refused. That must leak nothing, and leave the file as it was."""
    before = file_of(name).read_bytes(), resources()
    with pytest.raises(BlockError) as caught:
        decide(name, "intruder")
    message = str(caught.value)
    del caught
    assert (file_of(name).read_bytes(), resources()) == before
    return message


@given(st.sets(st.text(st.characters(exclude_categories=()), min_size=1), min_size=2))
@pytest.mark.slow
def test_different_names_have_different_files_in_dev_shm(names):
    files = {file_of(name) for name in names}
    assert len(files) == len(names)
    assert {file.resolve().parent for file in files} == {Path("/dev/shm").resolve()}


def test_any_text_is_a_name(names):
    odd = ["/../../tmp/x", "/", "\0", "\n", " ", "", "A", "a", "é", "e\u0301", "\udc80", "\ud83d\ude00", "😀"]
    odd += ["x" * 100_000, "x" * 100_001]
    assert [decide(names(text), index, **SMALL) for index, text in enumerate(odd)] == list(range(len(odd)))
    assert [open_named(names(text)).header.name for text in odd] == [names(text) for text in odd]


@pytest.mark.parametrize(("bad", "error"), [("", ValueError), (b"a", TypeError), (None, TypeError)])
def test_what_is_not_a_name(bad, error):
    with pytest.raises(error, match="a name must"):
        decide(bad, 1)


@pytest.mark.parametrize("umask", [0, 0o777])
def test_a_block_is_private_and_all_its_pages_are_reserved(name, umask):
    Child(lambda: (os.umask(umask), decide(name, 1))).result()
    status = file_of(name).stat()
    assert stat.S_IMODE(status.st_mode) == 0o600
    assert 512 * status.st_blocks >= status.st_size


@pytest.mark.slow
def test_racing_creators_get_one_block(name):
    def create():
        return open_named(name, lambda: ({"kind": "test"}, 10_000)).header.id

    for _ in range(10):
        assert len(set(together([create] * 4))) == 1
        file_of(name).unlink()


def test_a_creator_that_loses_the_race_adopts_the_winners_block(name):
    def overtaken():
        decide(name, "winner")
        return {"kind": "loser"}, 1

    assert open_named(name, overtaken).header.settings["kind"] == "agreement"


def test_a_truncated_block_is_never_refilled(name):
    decide(name, 1, **SMALL)
    for size in file_of(name).stat().st_size - 1, 512, 100, 47, 8, 3, 0:
        os.truncate(file_of(name), size)
        assert "truncated" in refusal(name)


def test_an_extended_block_is_refused(name):
    decide(name, 1, **SMALL)
    os.truncate(file_of(name), file_of(name).stat().st_size + 8)
    assert "extended" in refusal(name)


@pytest.mark.slow
def test_any_flipped_bit_of_the_header_is_noticed(name):
    decide(name, 1, **SMALL)
    whole, header = file_of(name).read_bytes(), open_named(name).header
    for place in range(whole.index(header.settings_json) + len(header.settings_json)):
        file_of(name).write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        assert str(file_of(name)) in refusal(name)
    file_of(name).write_bytes(whole)
    assert decide(name, 2) == 1


def test_a_newer_format_asks_for_an_upgrade(name):
    decide(name, 1, **SMALL)
    with file_of(name).open("r+b") as file:
        file.seek(8)
        file.write(struct.pack("<I", 2))
    assert "version 2, newer than this release's 1; upgrade" in refusal(name)


@pytest.mark.parametrize("change", ["a new setting", "a new protocol", "a constant less", "other registers"])
def test_settings_that_this_release_cannot_run_are_refused(name, change):
    plan = new_plan(SMALL)
    changed = {
        "a new setting": {"colour": "red"},
        "a new protocol": {"protocol": "paxos"},
        "a constant less": {"constants": dict(list(plan.settings["constants"].items())[1:])},
        "other registers": {},
    }[change]
    open_named(name, lambda: (plan.settings | changed, plan.layout.words - (not changed)))
    assert "cannot run; upgrade" in refusal(name)


def test_attachers_run_the_headers_constants(name):
    source = """if True:
        import sys, shmcons
        from shmcons.handles.agreement import plan as agreement_plan
        agreement_plan.Constants = lambda **given: shmcons.Constants(**{"rival_rounds": 3, **given})
        shmcons.Agreement(sys.argv[1], protocol="lean")
    """
    python(source, name)  # a release with other defaults
    assert open_named(name).header.settings["constants"]["rival_rounds"] == 3
    assert decide(name, 1) == 1


def test_a_strangers_file_is_left_alone(name):
    file_of(name).touch(0o600)
    file_of(name).write_text("somebody's notes, which are longer than a header's fixed part")
    assert "not a shmcons block" in refusal(name)


@pytest.mark.parametrize("kind", ["link", "dangling link", "directory", "fifo"])
def test_only_a_regular_file_is_a_block(names, kind):
    decide(names("real"), 1, **SMALL)
    path = file_of(names("odd"))
    {
        "link": partial(path.symlink_to, file_of(names("real"))),
        "dangling link": partial(path.symlink_to, file_of(names("none"))),
        "directory": path.mkdir,
        "fifo": partial(os.mkfifo, path),
    }[kind]()
    try:
        with pytest.raises(BlockError, match="not a shmcons block"):
            decide(names("odd"), 2)
    finally:
        (path.rmdir if kind == "directory" else path.unlink)()


def test_a_block_that_others_can_write_is_refused(name):
    decide(name, 1, **SMALL)
    file_of(name).chmod(0o666)
    assert "chmod 600" in refusal(name)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
def test_another_users_block_is_refused(name):
    decide(name, 1, **SMALL)
    with pytest.raises(BlockError, match="another user"):
        Child(lambda: (os.setuid(54321), decide(name, 2))).result()
    os.chown(file_of(name), 54321, 54321)
    assert "another user (uid 54321)" in refusal(name)


def test_a_monitor_and_an_agreement_cannot_share_a_name(names):
    with Monitor(names("monitor"), 2, thread=False):
        assert "kind='monitor', not kind='agreement'" in refusal(names("monitor"))
    decide(names("agreement"), 1)
    with pytest.raises(BlockError, match="kind='agreement', not kind='monitor'"):
        Monitor(names("agreement"), 2)


def test_a_full_dev_shm_is_an_error_and_leaves_no_block(name, monkeypatch):
    monkeypatch.setattr(os, "fstatvfs", lambda _: SimpleNamespace(f_blocks=99, f_bavail=1, f_frsize=4096))
    with pytest.raises(BlockError, match=r"no room.*--shm-size") as caught:
        decide(name, 1)
    assert isinstance(caught.value, IncompleteError)
    assert not file_of(name).exists()


def test_a_reservation_that_the_kernel_refuses_leaves_no_block(name):
    with pytest.raises(BlockError, match="no room"):
        Child(lambda: (resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)), decide(name, 1))).result()
    assert not file_of(name).exists()


@pytest.mark.parametrize("existing", [False, True])
def test_running_out_of_descriptors_at_any_point_loses_nothing(name, existing):
    def decide_with(spare):
        resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512))
        hoard = []
        with pytest.raises(OSError, match="Too many"):
            while True:
                hoard.append(os.dup(0))
        for descriptor in hoard[:spare]:
            os.close(descriptor)
        try:
            return decide(name, "child")
        except BlockError as error:
            return str(error)

    if existing:
        Agreement(name).close()
        inode = file_of(name).stat().st_ino
    *failures, success = [Child(partial(decide_with, spare)).result() for spare in range(3)]
    assert all("Too many open files; free some" in failure for failure in failures), failures
    assert success == "child"
    assert not existing or file_of(name).stat().st_ino == inode


def test_a_block_is_ordinary_shared_memory(name):
    decide(name, "find me")
    memory = SharedMemory(file_of(name).name)
    assert bytes(memory.buf[:8]) == b"shmcons\0"
    assert b"sfind me" in bytes(memory.buf)
    memory.close()
    memory.unlink()
