"""The parts of Aumann and Bender's protocol that its safety rests on.

The clocks and coins only choose which of these steps happen, and when. Here the search chooses instead.
"""

from collections.abc import Hashable

from shmcons.checker.graph import call
from shmcons.checker.system import Role, Standing, System
from shmcons.proofs.race import BoundedRace, HandOver
from shmcons.proofs.scenario import ANY, Racing, Scenario, consensus, observer, small_constants
from shmcons.protocols.binary.aumann_bender.alternate import Alternate
from shmcons.protocols.binary.aumann_bender.convergence import Convergence
from shmcons.protocols.binary.aumann_bender.counting import Counting
from shmcons.protocols.binary.aumann_bender.exit_stage import ExitStage
from shmcons.protocols.binary.aumann_bender.procedure import work
from shmcons.protocols.binary.aumann_bender.write_once import WriteOnceArray
from shmcons.protocols.binary.cells import EMPTY, UNDECIDED, ZERO
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


def write_once(procs: int) -> Scenario:
    """Lemma 15. Each call writes +1 or -1, and then reads."""
    layout = Layout()
    register = WriteOnceArray(layout, "W", 1)
    first, third = register.start, register.start + 2
    stores_of_third = layout.add("(stores of the third word)").start

    def land(words: list[int], address: int, word: int) -> None:
        words[address] = word
        words[stores_of_third] += address == third

    def write_and_read(port: Port, value: int, seat: int) -> int | None:
        register.write(port, 0, value, seat)
        return register.read(port, 0) or None

    def judge(standing: Standing) -> str | None:
        if len(standing.returned) > 1:
            return "two reads of a write-once register found different tags"
        if standing.words[stores_of_third] > 1:
            return "the third word of a write-once register was stored twice"
        return None

    def is_read(value: int, standing: Standing) -> bool:
        return any(isinstance(tag, int) and register.value_of(tag) == value for tag in standing.returned)

    seats = [
        [Role(call(write_and_read, value, seat), f"writes {value:+}") for value in (1, -1)]
        for seat in range(procs)
    ]
    sometimes = {
        "+1 is read": lambda standing: is_read(1, standing),
        "-1 is read": lambda standing: is_read(-1, standing),
        "a register is read and then spoiled": lambda standing: (
            standing.returned and standing.words[first] not in standing.returned
        ),
    }
    system = System(seats, (0,) * layout.words, restarts=ANY, land=land)
    return Scenario(system, layout.regions, judge, sometimes)


def votes(procs: int, bit: int, phases: int) -> Scenario:
    """Lemma 12, where every input is `bit`. A call does one round of any phase, with either coin."""
    layout = Layout()
    constants = small_constants(coins=phases, vote_cells=2, vote_sample=2, vote_writes=1, counting_cells=2)
    convergence = Convergence(layout, constants, 0)
    counting = Counting(layout, constants, convergence.last_array)
    cells = slice(convergence.start, convergence.last_array + convergence.cells)

    def vote(port: Port, phase: int, memo: int, seat: int) -> None:
        work(convergence, port, phase, memo, seat)

    def count(port: Port) -> None:
        counting.fill(port, 0, 0, 0)

    def counted(standing: Standing) -> int:
        return counting.inputs.value_of(counting.inputs.read(observer(standing), 0))

    def judge(standing: Standing) -> str | None:
        if not set(standing.words[cells]) <= {EMPTY, ZERO + bit}:
            return f"validity is broken: every input is {bit}, and a vote is not"
        if counted(standing) not in (0, 2 * bit - 1):
            return f"validity is broken: every input is {bit}, and a vote counts as {counted(standing):+}"
        return None

    seats = [
        [
            Role(call(vote, 0, bit, seat), f"votes for its input, {bit}"),
            *(
                Role(call(vote, phase, coin, seat), f"votes in phase {phase}, with coin {coin}")
                for phase in range(1, phases + 1)
                for coin in (0, 1)
            ),
        ]
        for seat in range(procs)
    ]
    seats[0].append(Role(count, "counts a vote"))  # contention for an input is the write-once scenario's
    system = System(seats, (0,) * layout.words, restarts=ANY)
    return Scenario(system, layout.regions, judge, {"a vote is counted": counted})


def hand_over(procs: int, bit: int, restarts: float, race_rounds: int = 0) -> Scenario:
    """Lemma 21. Calls write a witness for `bit` or none, probe, or take Alternate with the other bit."""
    layout = Layout()
    outputs = WriteOnceArray(layout, "W.out", 1)
    exit_stage = ExitStage(procs, layout, outputs, inputs=1)
    race = HandOver(BoundedRace(procs, layout, race_rounds) if race_rounds else None)
    alternate = Alternate(exit_stage, race.backup)

    def write(port: Port, estimate: int, seat: int) -> None:
        outputs.write(port, 0, estimate, seat)

    def probe(port: Port, seat: int) -> int | None:
        decision = exit_stage.probe(port, seat)
        return None if decision == UNDECIDED else decision

    def fall_back(port: Port, seat: int) -> Hashable:
        return race.follow(alternate.propose(port, 1 - bit, seat), seat)

    seats = [
        [
            Role(call(write, 2 * bit - 1, seat), f"writes a witness for {bit}", bit),
            Role(call(write, 0, seat), "writes a tie"),
            Role(call(probe, seat), "probes"),
            Role(call(fall_back, seat), f"takes Alternate with {1 - bit}", 1 - bit),
        ]
        for seat in range(procs)
    ]
    sometimes = {
        "one exits and another races": lambda standing: bit in standing.returned and race.happened(standing),
        "the race starts against a candidate": lambda standing: (
            any(standing.words[exit_stage.candidates : exit_stage.candidates + procs])
            and not standing.returned.isdisjoint([1 - bit, Racing(1 - bit)])
        ),
    }
    return Scenario(
        System(seats, (0,) * layout.words, restarts=restarts), layout.regions, consensus, sometimes
    )
