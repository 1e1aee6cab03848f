"""The objects through which users' own processes coordinate.

consensus   Consensus: one decision on a bit, among processes that the caller brings
agreement/  Agreement and decide: a value that is decided once, by name
cell/       Cell: a value with compare-and-set
lease/      Lease: one holder at a time, built on a cell
once/       once: one run of a function, built on a lease
monitor/    Monitor: a leader, a live set and timely graphs
values      users' values as bytes
names       listing and removing names
survey      blocks as data, for the commands
unpatched   threads and clocks that gevent and freezegun have not replaced
"""
