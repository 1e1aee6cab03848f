"""Usage: fence.py COMMAND..., which starts a Python that has shmcons, interpreted, on x86-64.

Shows that its fence runs a locked instruction, which there is a full barrier. No litmus test can, since the
interpreter is so slow that a store is visible before the next load, fence or no fence. So gdb single-steps
a loop of fences, and for comparison a loop of stores and loads, which must have none.
"""

import re
import subprocess
import sys

from trying import passed

STEPS = 5000
LOOP = """
from shmcons.registers.port import ENGINE, Port
port = Port(bytearray(8))
for lap in range(1 << 60):
    {body}
    if lap == 1000:
        print(ENGINE, flush=True)
"""
LOCKED = re.compile(r"\block\b|\bxchg\w*\s.*\(")


def locked_instructions(python: list[str], body: str) -> list[str]:
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*python, "-c", LOOP.format(body=body)], text=True, **streams) as looping:
        try:
            assert (said := looping.stdout.readline().strip()) == "interpreted", said
            gdb = ["gdb", "--batch", "--nx", "--pid", str(looping.pid), "-ex", "display/i $pc"]
            listing = subprocess.run([*gdb, *["-ex", "stepi"] * STEPS], capture_output=True, text=True)
        finally:
            looping.kill()
    instructions = re.findall(r"^=> .*?:\t(.*)", listing.stdout, re.M)
    assert len(instructions) >= STEPS, listing.stderr
    return [each for each in instructions if LOCKED.search(each)]


if __name__ == "__main__":
    fenced = locked_instructions(sys.argv[1:], "port.fence()")
    plain = locked_instructions(sys.argv[1:], "port.store(0, 1); port.load(0)")
    assert fenced and not plain, (fenced, plain)
    passed(
        f"in {STEPS:,} instructions, a loop of fences ran {len(fenced)} locked ones, such as "
        f"'{fenced[0]}', and a loop of stores and loads none"
    )
