"""Stands in for atomics.pyx in an unbuilt checkout: Python has no such instructions."""

from shmcons.errors import IncompleteError
from shmcons.registers.updates import Update


def execute(registers: memoryview, address: int, update: Update) -> int:
    """Run one instruction on a register, and give its old word."""
    raise IncompleteError("a real run with atomics needs the compiled engine; build it with 'pip install .'")
