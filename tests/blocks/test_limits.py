import mmap
import os
import resource

import pytest
from handles.agreement_support import Child, file_of, fresh_name

from shmcons import Agreement, IncompleteError
from shmcons.blocks import limits

name = pytest.fixture(fresh_name)

MIB = 1 << 20


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Lays out files as the kernel shows them, for a machine with 1,000 MiB available."""

    def lay_out(cgroup, mounts, files):
        mountinfo = (
            f"1 2 0:3 {root} {tmp_path}/{at} rw shared:4 - {kind} x {how}\n" for root, at, kind, how in mounts
        )
        proc = {
            "meminfo": "MemAvailable: 1024000 kB",
            "self/cgroup": cgroup,
            "self/mountinfo": "".join(mountinfo),
        }
        for path, text in (proc | files).items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(f"{text}".strip() + "\n")

    monkeypatch.setattr(limits, "PROC", tmp_path)
    monkeypatch.setattr(os, "getuid", lambda: 0)
    return lay_out


def test_with_no_limit_the_machine_counts(machine):
    machine("0::/", [("/", "cg", "cgroup2", "rw")], {"cg/memory.max": "max", "cg/memory.current": 5})
    assert (limits.free_memory(), limits.free_processes()) == (1000 * MIB, None)


def test_under_cgroups_v2_the_tightest_ancestor_binds_and_caches_are_free(machine):
    files = {
        "cg/a/b/memory.max": 900 * MIB,
        "cg/a/b/memory.current": 10 * MIB,
        "cg/a/memory.max": 100 * MIB,
        "cg/a/memory.current": 90 * MIB,
        "cg/a/memory.stat": f"shmem {50 * MIB}\nactive_file {5 * MIB}\ninactive_file {15 * MIB}",
        "cg/a/b/pids.max": 20,
        "cg/a/b/pids.current": 3,
        "cg/a/pids.max": "max",
        "cg/a/pids.current": 9,
    }
    machine("0::/a/b", [("/", "cg", "cgroup2", "rw")], files)
    assert (limits.free_memory(), limits.free_processes()) == (30 * MIB, 17)


def test_under_cgroups_v1_in_a_container_whose_mounts_start_at_its_own_group(machine):
    mounts = [("/box", "mem", "cgroup", "rw,memory"), ("/box", "pids", "cgroup", "rw,pids")]
    files = {
        "mem/memory.limit_in_bytes": 64 * MIB,
        "mem/memory.usage_in_bytes": 24 * MIB,
        "pids/pids.max": 8,
        "pids/pids.current": 9,
    }
    machine(
        "8:pids:/box\n4:memory:/box\n0::/", [*mounts, ("/other", "elsewhere", "cgroup", "rw,memory")], files
    )
    assert (limits.free_memory(), limits.free_processes()) == (40 * MIB, 0)


@pytest.mark.parametrize(
    ("odd", "written"),
    [*((each, each) for each in "\r\x0b\x0c\x1c\x85\u2028"), (" ", "\\040"), ("\\", "\\134")],
)
def test_mounts_and_groups_may_have_any_character_in_their_names(machine, odd, written):
    mounts = [("/", f"my{written}disk", "tmpfs", "rw"), ("/", f"c{written}g", "cgroup2", "rw")]
    machine(f"0::/a{odd}b", mounts, {f"c{odd}g/a{odd}b/pids.max": 8, f"c{odd}g/a{odd}b/pids.current": 3})
    assert limits.free_processes() == 5


def test_a_block_that_would_overflow_the_cgroup_is_refused(machine, name):
    machine("0::/", [("/", "cg", "cgroup2", "rw")], {"cg/memory.max": 20 * MIB, "cg/memory.current": 0})
    with pytest.raises(IncompleteError, match="cgroup, has 20,971,520 bytes"):
        Agreement(name, procs=1, max_bytes=30 * MIB)
    assert not file_of(name).exists()


def test_the_free_address_space_is_what_can_really_be_allocated():
    def allocate():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 40, 1 << 40))
        limit = (1 << 40) - limits.free_address_space() + 100 * MIB
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        free = limits.free_address_space()
        with pytest.raises(OSError, match="allocate"):
            mmap.mmap(-1, free + 4 * MIB)
        return len(mmap.mmap(-1, free - 4 * MIB)) // MIB

    assert 90 <= Child(allocate).result() <= 100


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become a user who has no other process")
def test_the_free_processes_are_the_ulimit_less_the_users_own():
    def count():
        resource.setrlimit(resource.RLIMIT_NPROC, (10, 10))
        os.setuid(60000 + os.getpid() % 5000)
        return limits.free_processes()

    assert Child(count).result() == 9
