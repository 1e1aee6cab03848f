"""δ-timeliness, after Delporte-Gallet, Devismes and Fauconnier (SSS 2010).

Nothing here has a clock or does I/O. Callers pass the time, as a positive whole number in any one unit.
Every word has one writer, and only the order of one process's stores, and of its loads, is relied on.

settings, plan   what a group's members have in common, and where its words lie
memory           the part of a port that this package uses
links            one-way channels that carry heartbeats
approximators    judging a link late
routes           the same for a path of links
board            the shared scores that accusations raise
present          discarding times from a clock that is ahead
extraction       choosing the candidate with the lowest score
graphs           doing so for paths, trees, meshes and rings
observer         the leader, the live set and overlays, from the board
member           one process's step
broadcast        reliable broadcast
asynchrony       measuring a real run's scheduler with a monitor
"""
