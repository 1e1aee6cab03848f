"""The simulator: it runs an algorithm one access at a time, in an order that a scheduler picks.

Running, in the order to read it:
    engine.py        one run, from its arguments to its outcome
    state.py         the pending steps, and asking the scheduler
    memory.py        the registers and the store buffers
    process.py       one process's steps, trace and end
    on_greenlets.py  processes in Python; turns.py switches among them
    blocking.py      setting aside those that wait; waiting.py and spinning.py find out that they do
    on_fibers.py     processes of a compiled protocol; fiber.py and spare_stacks.py are their stacks

Scheduling:
    scheduler.py     the class to extend, and what it may know; listening.py is one that hears every event
    schedules.py     those that know nothing of the protocol; pickers.py is their compiled part
    machines.py      simulated cores, whose costs make the order; cores.py is their compiled part
    hold.py, gates/  the attacks; targets.py reads the sets of registers that they aim at
    registry.py      from a name to a scheduler
"""
