"""What a student may write, and what a spec may keep. Each gets the right verdict or a clear error."""

import enum
import sys
from collections.abc import Sized

import pytest

import shmcons
from shmcons.algorithms.canonical import CanonicalKey

EMPTY, FULL = object(), object()


def algorithm(process, **members):
    def lay_out(self, procs, layout):
        layout.add("X", 2)
        self.has_come = False

    members = {"__init__": lay_out, "process": process, "atomics": True, **members}
    return type("Tried", (shmcons.Algorithm,), members)


def performing(spec, **operations):
    def process(self, port, seat):
        port.load(0)
        for name in operations:
            port.perform(name)

    return algorithm(process, spec=spec, **operations)


@pytest.mark.parametrize("wrap", [lambda word: word, lambda word: (word,), lambda word: frozenset([word])])
def test_a_judge_can_tell_results_that_are_equal(wrap):
    def process(self, port, seat):
        return port.store(0, 1) if seat else wrap(1 if port.load(0) else True)

    def holds(self, results):
        return "True" in repr(results)

    assert shmcons.check(algorithm(process, holds=holds)).broken == "property"


class Box:
    held = EMPTY

    def take(self):
        return EMPTY if self.held is EMPTY else FULL


def test_a_sentinel_keeps_its_identity():
    right, wrong = (performing(Box, take=lambda *_, it=each: it) for each in (EMPTY, FULL))
    assert (shmcons.check(right).verdict, shmcons.check(wrong).broken) == ("holds", "linearizability")
    assert shmcons.simulate(protocol=right, procs=2).violation is None
    with pytest.raises(ValueError, match="cannot compare the result"):
        shmcons.run(protocol=right, procs=1)


def test_a_result_that_no_copy_equals_is_refused():
    class Failing:
        def take(self):
            return error

    error = KeyError()
    with pytest.raises(ValueError, match="cannot compare the result KeyError"):
        shmcons.check(performing(Failing, take=lambda *_: error))


def test_looking_at_an_exceptions_attributes_does_not_make_it_another_value():
    error = KeyError()
    before = CanonicalKey(error)
    assert vars(error) == {}
    assert CanonicalKey(error) == before


def test_a_spec_may_have_aliases_and_cycles():
    class Pages:
        def __init__(self):
            self.me, self.pages = self, [[], []]
            self.open = self.pages[0]

        def turn(self):
            self.open = self.pages[1]

        def look(self):
            return self.open is self.pages[1]

    for answer, broken in (True, None), (False, "linearizability"):
        tried = performing(Pages, turn=lambda *_: None, look=lambda *_, answer=answer: answer)
        assert shmcons.check(tried).broken == broken


def test_an_operation_that_raises_cannot_be_passed_over():
    def process(self, port, seat):
        try:
            port.perform("take")
        except KeyError:
            return

    with pytest.raises(ValueError, match="the operation take raised KeyError, and the process went on"):
        shmcons.check(algorithm(process, spec=Box, take=lambda *_: {}[0]))


def test_a_bare_except_in_a_spin_does_not_hang_the_search():
    def process(self, port, seat):
        while True:
            try:
                if not port.swap(0, 1):
                    break
            except:  # noqa: E722
                pass
        with port.critical():
            pass
        port.store(0, 0)

    debugger = sys.gettrace()
    assert (shmcons.check(algorithm(process)).verdict, sys.gettrace()) == ("holds", debugger)


def test_a_critical_section_needs_its_with():
    def process(self, port, seat):
        port.critical()

    with pytest.raises(TypeError, match=r"write `with port.critical\(\):`"):
        shmcons.check(algorithm(process))


def test_a_judge_that_forgets_to_return_is_told():
    with pytest.raises(TypeError, match="is a `return` missing"):
        shmcons.check(algorithm(lambda *_: None, invariant=lambda *_: None))


def test_a_process_that_yields_is_refused():
    with pytest.raises(ValueError, match="must be a plain function"):
        shmcons.check(algorithm(lambda *_: (yield)))


def test_a_spin_may_name_a_class_that_has_a_metaclass():
    class Word(enum.IntEnum):
        FREE = 0

    class Spinner(Sized):
        def __len__(self):
            return 1

    def process(self, port, seat):
        while seat and port.load(0) == Word.FREE:
            pass
        port.store(0, len(Spinner()))

    assert shmcons.check(algorithm(process), max_steps=50).verdict == "holds"


@pytest.mark.parametrize(
    ("name", "cause"), [("queue:Mine", "Python has its own queue"), ("../locks.py:Mine", "PYTHONPATH")]
)
def test_a_module_that_cannot_be_reached_is_explained(name, cause):
    with pytest.raises(ValueError, match=cause):
        shmcons.check(name)


def test_a_register_that_grows_for_ever_is_named_soon():
    def process(self, port, seat):
        while True:
            port.store(0, port.load(0) + 1)

    found = shmcons.check(algorithm(process), 1, memory="sc", max_steps=50, max_states=1000)
    assert "a program can take more than 50 steps" in found.reason and "register X[0]" in found.spin
    assert "more than 50 steps" in shmcons.odds(algorithm(process), 1, max_steps=50, max_states=1000).reason


def test_a_register_may_have_many_words_in_short_runs():
    def process(self, port, seat):
        return port.load(0) if seat else port.store(0, port.below(100))

    assert shmcons.check(algorithm(process), max_steps=50).verdict == "holds"
