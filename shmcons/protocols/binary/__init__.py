"""Consensus protocols on a bit; gossip and tournament also take small whole numbers.

In the order to read it:
    cells.py         how words encode bits and verdicts
    adopt_commit.py  the smallest building block
    race.py          the fallback that always decides; coin.py is its shared coin
    conciliator.py, lean.py   two short rivals
    aumann_bender/, gossip/, tournament/   the protocols with low contention
    tuning.py        how a protocol declares its constants; constants.py is a caller's overrides
    roles.py         labels of regions, for attacks to aim by
    observed.py      shows a decision to those who take no part
    registry.py      from a name to a protocol that is laid out
"""
