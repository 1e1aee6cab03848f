"""Judges one explicit route, by relaying heartbeats along it and timing them at its end.

The bounds are a link's, for the whole route, relays' waits included. The source starts each beat with
`originate`, and the end gives what it drains to either rule of approximators.py.
"""

from collections.abc import Sequence

from shmcons.protocols.timeliness.links import Receiver, Sender


def originate(first_hop: Sender, now: int, pings: Sequence[int] = ()) -> None:
    """A route's links are one word wider than its pings, for the time when the beat was born."""
    first_hop.beat(now, (*pings, now))


def relay(inward: Receiver, onward: Sender, now: int) -> None:
    """Beats keep their birth times, so the end measures the route and not its last hop."""
    arrived, _ = inward.drain(now)
    for _, _, _, payload in arrived:
        onward.beat(now, payload, born=payload[-1])
