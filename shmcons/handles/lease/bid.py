"""The try for one slot: take a seat and a liveness lock, and write the holder's record by compare-and-set."""

import os
from contextlib import suppress

from shmcons.blocks.seats import Claim
from shmcons.errors import IncompleteError
from shmcons.handles.cell.native import Heartbeat, monotonic_ns, wall_ns
from shmcons.handles.cell.plan import LEASE
from shmcons.handles.lease.liveness import BEATER, JOB, new_liveness
from shmcons.handles.lease.openings import Opening
from shmcons.handles.lease.process import own_identity
from shmcons.handles.lease.record import PROCESS, Holder
from shmcons.handles.lease.removal import REMOVER, veto_removal
from shmcons.handles.lease.spec import LeaseSpec
from shmcons.handles.lease.term import TermState

_BEATS_PER_FREEZE, _LONGEST_PERIOD_NS = 8, 10**9


def take_seat(state: TermState) -> bool:
    seats = state.slot.protocol.seats
    first = state.slot.number * seats
    if (seat := state.claim.take(range(first, first + seats))) is None:
        return False
    state.seat = seat - first
    return True


def bid(state: TermState, opening: Opening, spec: LeaseSpec) -> bool:
    """For one who has a seat. Whether it now holds the slot."""
    slot, own, liveness, patience = opening.slot, own_identity(), new_liveness(), 0
    if state.claim.take([liveness]) is None:
        return False
    state.claim.keep_across_exec()
    if spec.frozen_after is not None:
        patience = _prepare_heartbeat(state, liveness, spec.frozen_after)
    if state.claim.sees_lock(REMOVER):
        veto_removal(slot.block)
    last_token = opening.last_holder.token if opening.last_holder else 0
    # The wall clock carries the order over a reboot.
    token = max(1 + max(last_token, spec.floor, state.lease.floor), wall_ns() // 1000)
    holder = Holder(token, liveness, state.seat, own.pid, patience, own.clock)
    details = liveness, PROCESS, monotonic_ns(), own.pid_namespace, own.start_time, own.image
    outlasts_release = opening.is_inherited and spec.kind == LEASE
    if not state.commit(opening.version, holder, holder.pack(), details, outlasts_release):
        return False
    if opening.is_inherited:
        _close_inherited_descriptors(state)
    if state.heartbeat is not None:
        start_beating(state.heartbeat)
    # The block still has its name, so no later block has a lower token, and our seat keeps it from
    # being removed as idle.
    return state.loss() is None


def start_beating(heartbeat: Heartbeat) -> None:
    try:
        heartbeat.start()
    except RuntimeError as error:
        if "new thread" not in str(error):  # a signal handler's
            raise
        raise IncompleteError(f"the machine refused a thread for the lease's heartbeats ({error})") from None


def _prepare_heartbeat(state: TermState, liveness: int, frozen_after: float) -> int:
    """Gives the patience. A freeze may begin a whole period after a heartbeat, so that adds one."""
    slot, freeze = state.slot, round(frozen_after * 1e9)
    period = min(freeze // _BEATS_PER_FREEZE, _LONGEST_PERIOD_NS)
    state.heartbeat = Heartbeat(slot.word(slot.plan.heartbeats + state.seat), period)
    state.beater = Claim(slot.block)  # an exec ends this one, as it ends the heartbeats
    state.beater.take([liveness + BEATER])
    state.claim.take([liveness + JOB])
    return freeze + period


def _close_inherited_descriptors(state: TermState) -> None:
    """Each keeps a seat, so a program that restarts by exec would run out of them."""
    file = os.fstat(state.claim.fileno())
    for number in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):  # the listing's own
            is_lease = os.get_inheritable(number) and os.path.samestat(os.fstat(number), file)
            if is_lease and number != state.claim.fileno():
                os.close(number)
