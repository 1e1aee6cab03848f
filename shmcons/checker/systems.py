"""An algorithm as a system to search."""

from collections.abc import Hashable
from functools import cache

from shmcons.algorithms.base import Judged
from shmcons.algorithms.events import LAP
from shmcons.algorithms.port import Driver
from shmcons.algorithms.setup import Setup
from shmcons.checker.playback import Call
from shmcons.checker.system import CUT_OFF, Role, System
from shmcons.errors import IncompleteError
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


def program_of(setup: Setup, seat: int, input: Hashable, forever: bool = False) -> Call:
    def live(port: Port, driver: Driver) -> Hashable:
        try:
            result = setup.play(port, driver, seat, input)
        except IncompleteError:  # how an algorithm says that it has reached a bound of its own
            return CUT_OFF
        if not forever:
            return result
        driver.announce(LAP, result)
        return program

    program = Call(live, (), driven=True, name=setup.name)
    return program


def system_of(setup: Setup, kills: int = 0, restarts: float = 0, forever: bool = False) -> System:
    algorithm = setup.algorithm

    @cache
    def program(seat: int, input: Hashable) -> Call:
        return program_of(setup, seat, input, forever)

    def roles(successor: bool) -> list[list[Role]]:
        judged = algorithm if isinstance(algorithm, Judged) else Judged(setup.procs, Layout())
        return [
            [
                Role(program(seat, each), judged.describe_input(each), each)
                for each in judged.inputs(seat, successor)
            ]
            for seat in range(setup.procs)
        ]

    firsts, heirs = roles(False), roles(True)
    return System(
        firsts,
        (0,) * setup.words,
        kills=kills,
        restarts=restarts,
        heirs=None if heirs == firsts else heirs,
        watcher=setup.watcher(),
        forever=forever,
    )
