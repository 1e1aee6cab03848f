"""An explicit-state model checker for plain Python functions (docs/checking.md).

From an algorithm to its verdict, in reading order:

    system.py         the input: an algorithm, its memory model and faults, and the caps
    verdict.py        which searches to run, and whether they come to holds, violated or incomplete
    search.py         one search: safety first, and then progress
    space.py          the state space, as integers for flat/, which is compiled; interner.py numbers them
    positions.py      one process's moves; ghost_state.py has what the judges remember
    models/           the memory models
    liveness.py       deadlock and progress; endless.py, cycles.py and longest_call.py serve it

From a Python function to its transitions:

    graph.py          each process as a graph of requests (requests.py), grown on demand
    replay.py         runs a process again on given replies; callbacks.py lets compiled code take part
    probe.py          a replay that goes one step further, and takes a fingerprint there
    fingerprint/      tells whether two runs of a process have come to the same state
    isolation/        refuses a process that has state outside its port
    minimisation.py   merges the points of a graph that have the same future

After a search:

    trace.py          the counterexample; source_lines.py finds its lines
    diagnosis.py      why a cap was hit
    fencing.py        where fences go
    odds/             exact probabilities, on the same graphs
"""
