"""Protocols that the instruments must catch."""


class Stubborn:
    """Everyone decides its own input."""

    def __init__(self, procs, layout):
        self.inputs = layout.add("IN", procs).start

    def propose(self, port, bit, seat):
        port.store(self.inputs + seat, 1 + bit)
        return bit


class Contrary(Stubborn):
    def propose(self, port, bit, seat):
        return 1 - super().propose(port, bit, seat)


class Waiting(Stubborn):
    """Safe, but it waits for seat 0."""

    max_steps = 100_000
    typical_steps = 1

    def propose(self, port, bit, seat):
        if seat == 0:
            super().propose(port, bit, seat)
        while not (word := port.load(self.inputs)):
            pass
        return word - 1


class Endless(Stubborn):
    max_steps = 1 << 60

    def propose(self, port, bit, seat):
        while True:
            port.load(self.inputs)


class Crashing(Stubborn):
    def propose(self, port, bit, seat):
        return port.load(self.inputs + 1000)
