"""The compiled and the interpreted engine are one protocol, made of plain loads and stores."""

import platform
import re
import runpy
import subprocess
import sys

import pytest
from support import HAS_NO_GIL, ROOT, command, copy_unbuilt, needs_gil

from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.registers.port import ENGINE, Port

ATOMIC = re.compile(r"\block\b|\b(cmpxchg|xadd)|\bxchg\w*\s.*\(")
x86_only = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="reads x86-64 code with GNU objdump",
)


@pytest.fixture(scope="module")
def unbuilt(tmp_path_factory):
    home = tmp_path_factory.mktemp("unbuilt")
    copy_unbuilt(home)
    return home


def instructions(binary, *options):
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", *options, binary], text=True)
    return re.findall(r"^ *[0-9a-f]+:\t([^#<\n]*)", listing, re.M)


def test_the_suite_runs_compiled():
    assert ENGINE == "compiled"


@needs_gil
@x86_only
@pytest.mark.slow
def test_an_unbuilt_checkout_runs_and_says_that_it_is_interpreted(unbuilt):
    done = command("--procs", 4, cwd=unbuilt)
    assert (done.returncode, done.stderr) == (0, "")
    assert "interpreted" in done.stdout


@pytest.mark.slow
def test_both_engines_take_the_same_steps_from_one_seed(unbuilt, tmp_path):
    script = """if True:
        import itertools, sys, shmcons
        options = [*({"protocol": name} for name in sys.argv[2:]), {"budget": 500}]
        for number, (each, schedule) in enumerate(itertools.product(options, ["solo", "random"])):
            file = f"{sys.argv[1]}/{number}"
            print(shmcons.simulate(procs=3, seed=7, schedule=schedule, save=file, **each).engine)
    """
    replays = []
    for home, engine in (ROOT, "compiled"), (unbuilt, "interpreted"):
        (folder := tmp_path / engine).mkdir()
        said = subprocess.check_output([sys.executable, "-c", script, folder, *BUILT_IN], cwd=home, text=True)
        assert said.split() == [engine] * 2 * (len(BUILT_IN) + 1)
        replays.append({each.name: each.read_text() for each in folder.iterdir()})
    assert replays[0] == replays[1]


@x86_only
@pytest.mark.slow
def test_the_interpreted_engines_atomics_are_the_instruction_that_they_claim_to_be(tmp_path):
    source = runpy.run_path(ROOT / "shmcons/live/atomics.py")
    for name, expected, word, new in (
        ("WINDOWS_CODE", "rdx", "rcx", "r8"),
        ("SYSTEM_V_CODE", "rsi", "rdi", "rdx"),
    ):
        (tmp_path / name).write_bytes(source[name])
        found = instructions(tmp_path / name, "-D", "-b", "binary", "-m", "i386:x86-64")
        wanted = [f"mov %{expected},%rax", f"lock cmpxchg %{new},(%{word})", "ret"]
        assert [" ".join(each.split()).removesuffix("q") for each in found] == wanted


@pytest.mark.slow
def test_both_engines_leave_the_same_real_memory(unbuilt):
    script = (
        "import shmcons; from shmcons.protocols.binary.registry import build\n"
        "from shmcons.registers.port import Port\n"
        "instance = build('aumann-bender', 8, shmcons.Constants()); memory = bytearray(8 * instance.words)\n"
        "port = Port(memory, 7); instance.propose(port, 1, 0)\n"
        "print(instance.engine, port.steps, memory.hex())"
    )
    compiled, interpreted = (
        subprocess.check_output([sys.executable, "-c", script], cwd=home).split() for home in (ROOT, unbuilt)
    )
    assert (compiled[0], interpreted[0]) == (b"compiled", b"interpreted")
    assert compiled[1:] == interpreted[1:]


@x86_only
@pytest.mark.skipif(HAS_NO_GIL, reason="Python's own reference counts are locked instructions")
@pytest.mark.slow
def test_the_machine_code_has_fences_and_no_read_modify_write():
    binaries = [
        path for part in ("registers", "protocols") for path in (ROOT / "shmcons" / part).rglob("*.so")
    ]
    code = [line for binary in binaries for line in instructions(binary)]
    assert any(line.startswith("mfence") for line in code)
    assert [line for line in code if ATOMIC.search(line)] == []


@x86_only
@pytest.mark.parametrize("call", ["__atomic_store_n(p, 1, 5)", "__sync_bool_compare_and_swap(p, 0, 1)"])
def test_the_search_of_the_machine_code_would_find_one(tmp_path, call):
    source, binary = f"void f(long *p) {{ {call}; }}", tmp_path / "atomic.o"
    subprocess.run(["cc", "-O2", "-xc", "-c", "-o", binary, "-"], input=source, text=True, check=True)
    assert any(ATOMIC.search(line) for line in instructions(binary))


@pytest.mark.parametrize("address", [-1, 2, 1 << 70])
def test_a_port_refuses_an_address_outside_its_memory(address):
    port = Port(bytearray(16))
    with pytest.raises(ValueError, match="address"):
        port.load(address)
    with pytest.raises(ValueError, match="address"):
        port.store(address, 1)
