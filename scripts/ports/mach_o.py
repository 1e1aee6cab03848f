"""Usage: mach_o.py PYTHON [FOLDER], in the source's root.

Prints a macOS Python's machine or, given a folder, examines the modules that were cross-compiled for it.
"""

import re
import runpy
import struct
import sys
from pathlib import Path

from macholib import mach_o
from macholib.MachO import MachO
from macholib.SymbolTable import SymbolTable
from trying import passed

MACHINES = {0x01000007: "x86_64", 0x0100000C: "arm64"}
NO_LIBRARY = (0, 0xFE)  # in place of a library's number: the symbol is left for the interpreter to provide

# What machine.h must have become. On arm64, each is a mask and the bits under it.
X86_MFENCE = bytes.fromhex("0faef0")
ARM_ACCESSES = {
    "ldar": (0xFFFFFC00, 0xC8DFFC00),
    "stlr": (0xFFFFFC00, 0xC89FFC00),
    "dmb ish": (~0, 0xD5033BBF),
}


def machine_of(binary: Path) -> str:
    return MACHINES[MachO(str(binary)).headers[0].header.cputype]


def code_of(binary: Path) -> bytes:
    commands = MachO(str(binary)).headers[0].commands
    sections = [each for load, _, data in commands if load.cmd == mach_o.LC_SEGMENT_64 for each in data]
    (text,) = (each for each in sections if each.sectname.rstrip(b"\0") == b"__text")
    return binary.read_bytes()[text.offset :][: text.size]


def symbols_of(binary: Path) -> tuple[set[bytes], set[bytes]]:
    """Those that it defines, and those that the linker found in no library of the system."""
    table = SymbolTable(MachO(str(binary)))
    unresolved = {name for entry, name in table.undefsyms if (entry.n_desc >> 8) & 0xFF in NO_LIBRARY}
    return {name for _, name in table.extdefsyms}, unresolved


def examine(python: Path, folder: Path) -> None:
    machine, (provided, _) = machine_of(python), symbols_of(python)
    sidecars = runpy.run_path("setup.py")["sidecars"]()
    modules = {each: next((folder / each.parent).glob(f"{each.stem}.cpython-*.so")) for each in sidecars}
    for sidecar, module in modules.items():
        defined, unresolved = symbols_of(module)
        assert machine_of(module) == machine and f"_PyInit_{sidecar.stem}".encode() in defined, module
        assert unresolved and unresolved <= provided, (module, unresolved - provided)
        for name in re.findall(r"^from (shmcons\S+) cimport", sidecar.read_text(), re.M):
            assert Path(*name.split(".")).with_suffix(".pxd") in modules, f"{sidecar} needs {name}"
    passed(f"{len(modules)} modules for {machine}; each symbol is in macOS's C library or in that Python")

    code = code_of(modules[Path("shmcons/registers/port.pxd")])
    if machine == "x86_64":
        assert X86_MFENCE in code
    else:
        words = [word for (word,) in struct.iter_unpack("<I", code)]
        for name, (mask, bits) in ARM_ACCESSES.items():
            assert any(word & mask == bits for word in words), name
    passed(f"the port has {'mfence' if machine == 'x86_64' else ', '.join(ARM_ACCESSES)}")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        print(machine_of(Path(sys.argv[1])))
    else:
        examine(Path(sys.argv[1]), Path(sys.argv[2]))
