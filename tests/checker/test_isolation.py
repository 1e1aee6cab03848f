"""A search refuses state outside the port, and clocks, and lets a process print, log and cache."""

import cProfile
import itertools
import re
import sys
import textwrap
import threading
import time
import types

import pytest

import shmcons

PRELUDE = """
import builtins, collections, contextlib, contextvars, dataclasses, datetime, enum, functools, importlib, io
import itertools, logging, math, os, queue, random, re, secrets, sys, threading, time, uuid, warnings
from fractions import Fraction
from time import monotonic, sleep
import numpy as np
import shmcons

COUNT, ITEMS, LOG = 0, [], logging.getLogger("isolation")
VARIABLE, OWN = contextvars.ContextVar("word"), threading.local()

class Slotted:
    __slots__ = ("word",)

class Other:
    __slots__ = ("word",)

class Notes(io.RawIOBase):
    pass

NOW, NOTES = functools.partial(time.time), Notes()

class Colour(enum.Flag):
    RED, BLUE = 1, 2

@dataclasses.dataclass(frozen=True)
class Pair:
    first: int
    rest: tuple

@dataclasses.dataclass
class Stamped:
    at: float = dataclasses.field(default_factory=time.time)

CLOCKS, FAILURE = [("wall", time.time)], ValueError()

def counter():
    count = 0
    def bump():
        nonlocal count
        count += 1  # bump
    return bump

def note(seat, notes=[]):
    notes.append(seat)  # note

def nap(pause=time.sleep):
    pause(60)

@functools.cache
def table(size):
    return [0] * size

@functools.lru_cache(2)
def pair(size):
    return Pair(size, tuple(range(size)))

@functools.cache
def first_word(port):
    return 0

@functools.singledispatch
def double(word):
    return 2 * word

class Tried(shmcons.Algorithm):
    total = 0

    def __init__(self, procs, layout):
        self.word, self.busy, self.began = layout.add("WORD", 1), False, time.time()
        self.flags, self.seen, self.owners = [0] * procs, set(), {}
        self.nested, self.slotted, self.bump = ({"inner": [0]},), Slotted(), counter()
        self.array, self.bytes, self.tickets = np.zeros(2), bytearray(2), itertools.count()
        self.line, self.stream = collections.deque(), (each for each in range(9))
        self.lock, self.ready, self.jobs = threading.Lock(), threading.Event(), queue.Queue()
        self.generator, self.later = random.Random(1), functools.partial(time.sleep, 60)
        self.text, self.view, self.pattern = io.StringIO(), memoryview(self.bytes), re.compile("a")

    @functools.cached_property
    def order(self):
        return (0, 1)

    @functools.cached_property
    def scratch(self):
        return []

    def process(self, port, seat):
        global COUNT
        port.store(self.word[0], 1)
        if port.load(self.word[0]):
{}
        port.load(self.word[0])
"""
NAMES = (f"isolated_{number}" for number in itertools.count())


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(statements):
        module = types.ModuleType(next(NAMES))
        module.__file__ = str(tmp_path / f"{module.__name__}.py")
        module.source = PRELUDE.replace("\n{}\n", f"\n{textwrap.indent(statements, ' ' * 12)}\n")
        (tmp_path / f"{module.__name__}.py").write_text(module.source)
        monkeypatch.setitem(sys.modules, module.__name__, module)
        exec(compile(module.source, module.__file__, "exec"), vars(module))
        return module

    return load


def assert_refused(module, statements, cause):
    with pytest.raises(ValueError, match=re.escape(cause)) as refusal:
        shmcons.check(module.Tried)
    marker = {"self.bump()": "# bump", "note(seat)": "# note"}.get(statements, statements.split("\n")[0])
    lines = module.source.split("\n")
    number = max(number for number, text in enumerate(lines, 1) if text.endswith(marker))
    assert f"{module.__file__}, line {number}" in str(refusal.value)


CHANGES = {
    "self.busy = True": "changes self.busy",
    "self.busy = True\nport.store(0, 2)\nself.busy = False": "changes self.busy",
    "self.busy = True\nwith port.critical():\n    pass\nself.busy = False": "changes self.busy",
    "self.new = seat": "changes self.new",
    "del self.began": "changes self.began",
    "vars(self)['bu' + 'sy'] = 1": "changes self.busy",
    "getattr(self, 'fla' + 'gs'[:seat + 2])[seat] = 1": "changes self.flags",
    "self.flags[seat] = 1": "changes self.flags",
    "self.seen.add(seat)": "changes self.seen",
    "self.owners.setdefault('first', seat)": "changes self.owners",
    "self.nested[0]['inner'][0] += 1": "changes self.nested",
    "self.slotted.word = 1": "changes self.slotted.word",
    "self.array[seat] = 1": "changes self.array",
    "self.bytes[seat] = 1": "changes self.bytes",
    "self.text.write('.')": "changes self.text",
    "self.line.append(seat)": "changes self.line",
    "next(self.tickets)": "changes self.tickets",
    "object.__setattr__(self.word, 'start', 1)": "changes self.word.start",
    "type(self).total += 1": "changes Tried.total",
    "shmcons.Algorithm.marked = True": "changes Algorithm.marked",
    "type(port).marked = True": ".marked",
    "COUNT += 1": "changes COUNT",
    "ITEMS.append(seat)": "changes ITEMS",
    "globals()['COUNT'] = 1": ".COUNT at",
    "globals()['NEW' * (seat + 1)] = 1": "NEW",
    "sys.modules[__name__].ITEMS.append(1)": "changes ITEMS",
    "importlib.import_module(__name__).COUNT = 1": ".COUNT at",
    "exec('ITEMS.append(1)')": "changes ITEMS",
    "note.__globals__['ITEMS'].append(1)": "changes ITEMS",
    "math.marked = seat": "changes math.marked",
    "builtins.marked = seat": "changes builtins.marked",
    "import json; json.marked = seat": "changes json.marked",
    "note.marked = seat": "changes note.marked",
    "self.bump()": "changes count",
    "note(seat)": "changes notes",
    "VARIABLE.set(seat)": "changes VARIABLE",
    "LOG.marked = seat": "marked",
    "logging.getLogger('made.here').marked = seat": "marked",
    "os.environ['SHMCONS_MARKED'] = '1'": "os.",
    "table(2)": "the cache of table",
    "first_word(port)": "the cache of first_word",
    "self.scratch": "the cache of self.scratch",
    "next(self.stream)": "uses self.stream, a generator",
    "with self.lock: self.lock.acquire()": "uses self.lock, a threading.Lock",
    "self.ready.wait()": "layout.lock",
    "self.jobs.get()": "uses self.jobs, a queue.Queue",
    "OWN.word = seat": "uses OWN",
    "threading.Thread(target=int).start()": "threading",
    "open(os.devnull, 'w')": "io.open",
    "os.getpid()": "getpid",
    "shmcons.decide('isolation', seat)": "reaches outside",
    "NOW()": "reads a clock",
    "self.slotted.__class__ = Other": "changes self.slotted",
    "NOTES.count = 1": "changes NOTES.count",
    "time.time()": "reads a clock",
    "monotonic()": "reads a clock",
    "next(iter(time.time, None))": "reads a clock",
    "functools.partial(monotonic)()": "reads a clock",
    "collections.defaultdict(time.time_ns)[0]": "reads a clock",
    "with contextlib.ExitStack() as stack: stack.callback(time.time)": "reads a clock",
    "Stamped()": "reads a clock",
    "CLOCKS[0][1]()": "reads a clock",
    "list(map(os.urandom, [1]))": "port.below",
    "list(map(open, [os.devnull]))": "io.open",
    "FAILURE.args = (seat,)": "changes FAILURE",
    "import time as clock; clock.perf_counter_ns()": "reads a clock",
    "datetime.datetime.now()": "reads a clock",
    "time.sleep(random.random())": "port.below",
    "random.choice([0])": "port.below",
    "random.Random().random()": "port.below",
    "self.generator.randrange(1)": "port.below",
    "functools.partial(random.random)()": "port.below",
    "np.random.rand()": "port.below",
    "np.random.default_rng().random()": "port.below",
    "secrets.randbelow(2)": "port.below",
    "uuid.uuid4()": "port.below",
    "os.urandom(1)": "port.below",
}


@pytest.mark.parametrize("statements", CHANGES)
def test_state_outside_the_port_is_refused_with_its_name_and_line(load, statements):
    assert_refused(load(statements), statements, CHANGES[statements])
    assert not any(hasattr(each, "marked") for each in (shmcons.Algorithm, shmcons.AlgorithmPort, sys))


@pytest.mark.parametrize(
    "statements",
    [
        "print(seat, self.began); print(seat, file=sys.stderr); sys.stdout.write('.')",
        "LOG.warning('%s', seat); logging.getLogger(f'seat.{seat}').info('in'); logging.debug('in')",
        "warnings.warn('slow', BytesWarning)",
        "pair(1), pair(2), pair(3), self.order, double(seat), Colour.RED | Colour.BLUE, ~Colour.RED",
        "own = list(self.flags); own[seat] = Fraction(1, 2); port.local.own = own",
        "self.pattern.match('a'), re.sub('b+', '', 'b'), self.array.sum(), os.environ.get('HOME')",
        "time.sleep(60); sleep(60); nap(); self.later()",
        "import time as clock; clock.sleep(60)",
        "if seat > 5: time.sleep(random.random() + time.time())",
        "time.sleep(60); LOG.warning('in'); seat > 5 and time.time() + time.time_ns()",
        "import colorsys; from os import path",
        "self.busy = False",
    ],
)
@pytest.mark.filterwarnings("ignore::BytesWarning")
def test_what_no_other_process_can_notice_is_allowed(load, statements):
    module, sleep, clock = load(statements), time.sleep, time.time
    assert shmcons.check(module.Tried).verdict == "holds"
    assert time.sleep is module.sleep is sleep and time.time is clock


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        ("eval('1')", "eval"),
        ("sys.modules['math'].pi", "sys.modules"),
        ("self.view[0]", "self.view"),
        ("next(iter(CLOCKS[0][1], None))", "calls time, which is in CLOCKS"),
        ("next(iter(datetime.datetime.now, None))", "reads a clock, with datetime.now"),
        ("np.datetime64('now')", "reads a clock, with numpy.datetime64"),
        ("logging.makeLogRecord({}).created", "reads a clock, with logging.makeLogRecord"),
    ],
)
def test_what_cannot_be_guarded_does_not_pass(load, statements, cause):
    found = shmcons.check(load(statements).Tried)
    assert (found.verdict, cause in found.reason) == ("incomplete", True)


def test_a_refused_change_is_undone(load):
    module = load("ITEMS.append(seat); COUNT += 1")
    with pytest.raises(ValueError, match="changes"):
        shmcons.check(module.Tried)
    assert (module.ITEMS, module.COUNT) == ([], 0)


def test_a_call_is_refused_before_it_runs_even_if_its_library_imports_it_lazily(load, monkeypatch, tmp_path):
    (blocks := tmp_path / "blocks").mkdir()
    monkeypatch.setenv("SHMCONS_DIR", str(blocks))
    monkeypatch.delitem(vars(shmcons), "decide", raising=False)
    with pytest.raises(ValueError, match="reaches outside"):
        shmcons.check(load("shmcons.decide('isolation', seat)").Tried)
    assert not list(blocks.iterdir())


def test_a_bare_except_does_not_get_past_a_refusal(load):
    module = load(
        "while True:\n    try:\n        port.load(time.time_ns() * 0)\n    except:\n        port.load(0)"
    )
    with pytest.raises(ValueError, match="reads a clock"):
        shmcons.check(module.Tried)


@pytest.mark.parametrize("search", [shmcons.odds, lambda cls: shmcons.check(cls, forever=True)])
@pytest.mark.slow
def test_every_search_refuses(load, search):
    module = load("self.busy = True")
    module.Tried.holds = lambda self, results: True
    with pytest.raises(ValueError, match=r"changes self\.busy"):
        search(module.Tried)


def test_a_consensus_class_is_guarded_too():
    class FirstWins:
        def __init__(self, procs, layout):
            self.word, self.chosen = layout.add("X", 1), {}

        def propose(self, port, bit, seat):
            port.load(self.word[0])
            return self.chosen.setdefault("bit", bit)

    with pytest.raises(ValueError, match=r"changes self\.chosen at"):
        shmcons.check(FirstWins)


def test_explore_refuses_a_closure():
    seen = []
    with pytest.raises(ValueError, match="changes seen"):
        shmcons.explore([lambda port: seen.append(port.load(0))])


def test_a_judge_may_keep_notes_but_not_for_a_process_to_read(load):
    def invariant(self, memory):
        self.seen.add(memory[0])
        return True

    verdicts = []
    for statements in "pass", "len(self.seen)":
        module = load(statements)
        module.Tried.invariant = invariant
        verdicts.append(shmcons.check(module.Tried).verdict)
    assert verdicts == ["holds", "incomplete"]


def test_other_threads_still_sleep_and_a_profiler_goes_on(load):
    module, slept, profiler = load("time.sleep(60); print(seat)"), [], cProfile.Profile()

    class Printer:
        def write(self, text):
            began = time.monotonic()
            thread = threading.Thread(target=time.sleep, args=[0.002])
            thread.start()
            thread.join()
            slept.append(time.monotonic() - began)

    def afterwards():
        pass

    with pytest.MonkeyPatch.context() as patch, profiler:
        patch.setattr(sys, "stdout", Printer())
        assert shmcons.check(module.Tried, 1).verdict == "holds"
        afterwards()
    assert min(slept) >= 0.002
    assert afterwards.__code__ in [each.code for each in profiler.getstats()]
