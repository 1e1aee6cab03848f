"""Schedulers that know nothing about the protocol."""

from shmcons.sim.pickers import AtRandom, ByPriority, InSlices, InTurn, OneByOne, Picker
from shmcons.sim.scheduler import Scheduler


class Blind(Scheduler):
    """It picks in C and sees no word. Unless its picker asks, it is not shown addresses either."""

    picks: type[Picker]
    staggers_arrivals = False
    """Whether its picker says when each process arrives. Otherwise all arrive at the start."""

    def start(self) -> None:
        self.picker = self.picks(self)

    def pick(self) -> int:
        return self.picker.pick()

    def wake(self, seat: int) -> None:
        self.picker.wake(seat)


class Lockstep(Blind):
    """One step each, in turn: the most overlap there can be."""

    picks = InTurn


class Uniform(Blind):
    """Any runnable process, at random, at every step."""

    picks = AtRandom


class Solo(Blind):
    """One after another, each until it ends or blocks. Only then does the next arrive."""

    picks = OneByOne
    staggers_arrivals = True


class Timesliced(Blind):
    """A random process for 10 to 100,000 steps, log-uniformly, like an operating system."""

    picks = InSlices


class Pct(Blind):
    """Probabilistic concurrency testing (Burckhardt, Kothari, Musuvathi and Nagarakatte, 2010).

    The process with the highest random priority runs, and at a few random steps it drops to the lowest.
    The run's length is guessed from the size of the block, on a log scale.
    """

    picks = ByPriority
