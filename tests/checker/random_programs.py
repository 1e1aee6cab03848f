"""Seeded random source code, with all the ways in which Python can hold state between two accesses."""

from random import Random

_VALUES = [
    "{v}", "{v}", "1", "port.load(0)", "port.load(0)", "port.load({v} % 2)",
    "({e} + {e}) % 3", "({e} and {e})", "({e} if {e} else {e})", "helper(port, {e})",
    "helper(port, other={e})", "helper(*[port, {e}])", "(({v} := {e}) + 1) % 2",
    "box[0]", "alias[0]", "thing.field", "port.local.word", "peek()", "next(stream)", "next(cycle)",
    "any(port.load(i) == {v} for i in range(2))", "all(port.load(i) for i in range(2))",
    "max(port.load(i) + {v} for i in range(2))", "sum(map(port.load, ({v} % 2, 0)))",
    "[port.load(i) for i in range(2)][{v} % 2]", "min((0, 1), key=lambda i: port.load(i))",
    "(max([box], key=scribble) and box[0])", "max((0, 1), key=swap)",
    "locals().get('{v}', 0)", "port.wait_until(lambda: port.load(0) or {v})",
]  # fmt: skip
_STATEMENTS = [
    "{v} = {e}", "{v} = {e}", "{v} = port.load(0)", "{v}, {v} = {e}, {e}", "{v} += 1", "port.load(1)",
    "port.store(0, {e})", "port.store(1, {v})", "box[0] = {e}", "thing.field = {e}", "port.local.word = {e}",
    "for _ in range(2):\n    port.local.word = port.load(0)\n    port.load(1)\n"
    "    port.store(1, port.local.word)",
    "alias = box if {e} else box[:]", "poke({e})", "port.checkpoint()",
    "if {e}:\n{b}\nelse:\n{b}", "if port.load(0):\n{b}", "while port.load(0):\n{b}", "while {e}:\n{l}",
    "for {v} in range(2):\n{b}", "for _ in ({e}, {e}):\n{l}", "for {v} in pair(port, {v}):\n{b}",
    "try:\n{b}\n    1 // {e}\n    {v} = 0\nexcept ZeroDivisionError:\n{b}",
    "try:\n    1 // port.load(0)\n    {v} = 2\nexcept ZeroDivisionError:\n    pass",
    "try:\n{b}\n    if {e}:\n        return {v}\nfinally:\n{b}", "with Undo(port, {e}):\n{b}",
]  # fmt: skip

HELPERS = """
import itertools

class Thing:
    field = 0

class Undo:
    def __init__(self, port, word):
        self.port, self.word = port, word
    def __enter__(self):
        self.before = self.port.load(0)
    def __exit__(self, *error):
        self.port.store(self.port.load(0) % 2, self.word + self.before)

def helper(port, other):
    dead = port.load(0)
    while port.load(1):
        pass
    return other

def pair(port, last):
    yield port.load(0)
    yield last

def echo(port):
    word = 0
    while True:
        earlier, word = word, port.load(0)
        yield earlier
"""
_BEFORE = {
    "": "a = b = c = 0",
    "box": "box = [0]",
    "alias": "alias = box = [0]",
    "thing": "thing = Thing()",
    "local.": "port.local.word = 0",
    "stream": "stream = echo(port)",
    "cycle": "cycle = itertools.cycle((0, 1, 2))",
    "peek": "def peek():\n    return c",
    "poke": "def poke(word):\n    nonlocal c\n    c = word",
    "scribble": "def scribble(target):\n    target[0] = port.load(0)\n    return port.load(0)",
    "swap": "def swap(i):\n    nonlocal b\n    old, b = b, port.load(i)\n    port.load(0)\n    return old",
}
"""What a program needs first, if it has this word."""


def draw_source(seed):
    """Of `program(port)`, which needs HELPERS. Each turn of each loop makes an access."""
    drawer = _Drawer(Random(seed))
    body = "\n".join(drawer.statement(2) for _ in range(3))
    ending = drawer.fill("port.load(0)\nreturn {v}, {e}", 1)
    before = [text for word, text in _BEFORE.items() if word in body + ending]
    return "def program(port):\n" + _indented("\n".join([*before, body, ending])) + "\n"


class _Drawer:
    def __init__(self, random):
        self.random = random
        # A few constructs in each program, so that a write and its read often meet.
        self.values = _VALUES[:5] + random.sample(_VALUES[5:], 4)
        self.statements = _STATEMENTS[:3] + random.sample(_STATEMENTS[3:], 5)
        for word in "box", "thing", "local.":
            if any(word in each for each in self.statements):
                self.values += [each for each in _VALUES if word in each.replace("alias", "box")]

    def statement(self, depth):
        return self.fill(
            self.random.choice([each for each in self.statements if depth or "\n" not in each]), depth
        )

    def value(self, depth):
        return self.fill(
            self.random.choice([each for each in self.values if depth or "{e}" not in each]), depth
        )

    def fill(self, template, depth):
        fillers = {
            "v": lambda: self.random.choice("abc"),
            "e": lambda: self.value(max(min(depth, 2) - 1, 0)),
            "b": lambda: _indented(self.statement(depth - 1)),
            "l": lambda: _indented(f"if port.load(1):\n    break\n{self.statement(depth - 1)}"),
        }
        first, *pieces = template.split("{")
        return first + "".join(fillers[piece[0]]() + piece[2:] for piece in pieces)


def _indented(text):
    return "\n".join(f"    {line}" for line in text.split("\n"))
