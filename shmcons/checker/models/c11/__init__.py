"""The memory of C, C++ and Rust: RC11 (Lahav, Vafeiadis, Kang, Hur and Dreyer, 2017), one step at a time.

In reading order:

layout.py              what one state of the memory holds
table.py               that state, as an array and as bytes
machine.py             what a load, a store and a fence do to it, and why that is exactly RC11
garbage_collection.py  drops what can make no difference any more, so that a loop comes round
stepper.py             numbers the states, and lists what a request can do in each
usage.py               which parts of the model a program needs
translation.py         from the search's requests to the machine's accesses, and back
model.py               the MemoryModel, and the notes on a counterexample

Those from table.py to stepper.py are compiled.
"""
