"""Stresses real handles on a fresh name, with faults and signal handlers inside their calls.

caller      one process's calls, in which each source line is a step of a real run
workload    what the harness needs to know of a kind of handle
agreement   the workload of an Agreement
cell        that of a Cell
lease       those of a Lease and of `once`
run         one seeded run of a workload
"""
