"""What an algorithm is written against, and how its runs are judged. Every driver and tool shares this.

What a user writes with:

    base.py               the class Algorithm
    port.py               all that a process may touch; events.py has what it announces
    blocking.py           locks, semaphores and conditions, and the Layout that gives them
    setup.py              an algorithm laid out for some processes, as a driver is handed it

What judges a run:

    predicates.py         `holds`, `invariant` and events; agreement.py has agreement and validity
    property_monitor.py   mutual exclusion and linearizability, event by event
    linearizability.py    the orders that explain a history, against spec.py's view of a sequential class
    canonical.py          any value as a hashable key
    holders.py            who holds and awaits each lock, for the reason of a deadlock

What looks at a user's code:

    loading.py            imports a class by its name
    places.py             the user's file and line
    misuse.py             whether an error is a misuse of the API, or the algorithm's own
    reading.py            what its bytecode shows: a critical section, or a loop with no way out
    watchdog.py           ends a loop that never touches the port
"""
