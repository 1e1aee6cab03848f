"""A misuse of the API is refused, and the reason for a violation explains the usual surprises."""

import pytest
from algorithms.small import algorithm, line_of, report_of
from support import refusal

import shmcons
from shmcons import examples


def unknown_order(port, seat):
    port.load(0, "consume")


def unknown_method(port, seat):
    port.test_and_set(0)


def unknown_keyword(port, seat):
    port.store(0, 1, ordering="release")


def missing_argument(port, seat):
    port.store(0)


def one_argument_too_many(port, seat):
    port.flip(1, 2, 3)


def negative_word(port, seat):
    port.store(0, -1)


def unknown_operation(port, seat):
    port.perform("push")


def flag_by_position(port, seat):
    with port.critical(seat == 0):
        pass


def section_not_called(port, seat):
    with port.critical:
        pass


def port_as_an_array(port, seat):
    port[0] = 1


def unknown_name(port, seat):
    shmcons.fence()


MISUSES = [
    unknown_order, unknown_method, unknown_keyword, missing_argument, one_argument_too_many, negative_word,
    unknown_operation, flag_by_position, section_not_called, port_as_an_array, unknown_name,
]  # fmt: skip


@pytest.mark.parametrize("misuse", MISUSES)
@pytest.mark.slow
def test_a_misuse_is_refused_with_its_line(misuse):
    for tool in (
        shmcons.check,
        shmcons.odds,
        lambda mine: shmcons.simulate(protocol=mine, procs=2),
        lambda mine: shmcons.attack(mine, procs=2, runs=1),
        lambda _: shmcons.explore([lambda port: misuse(port, 0)]),
    ):
        with pytest.raises((TypeError, ValueError), match=line_of(misuse, 1)):
            tool(algorithm(misuse))


@pytest.mark.slow
def test_so_it_is_on_real_processes_and_by_the_command(tmp_path):
    with pytest.raises(ValueError, match=f"order must be one of.*algorithms.py, {line_of(unknown_order, 1)}"):
        shmcons.run(protocol=algorithm(unknown_order, __module__=__name__), procs=2)
    (tmp_path / "mine.py").write_text(
        "import shmcons\nclass Mine(shmcons.Algorithm):\n    def process(self, port, seat): port.lode(0)"
    )
    assert "mine.py, line 3" in refusal("check", "--protocol", "mine:Mine", cwd=tmp_path)


def test_a_region_is_no_array():
    class Direct(examples.Peterson):
        def process(self, port, seat):
            self.flag[seat] = 1

    class Grid(examples.Peterson):
        def process(self, port, seat):
            port.load(self.flag[seat, 0])

    class Marking(examples.Peterson):
        def process(self, port, seat):
            self.flag.owner = seat

    for slip in Direct, Grid, Marking:
        with pytest.raises(TypeError, match=line_of(slip.process, 1)):
            shmcons.check(slip)


def test_a_spec_that_takes_other_arguments_is_refused():
    class Unlike(examples.MaxRegister):
        spec = type("Spec", (), {"write_max": lambda self: None, "read_max": lambda self: 0})

    with pytest.raises(TypeError, match="the spec cannot take write_max"):
        shmcons.check(Unlike)


@pytest.mark.parametrize("fault", [lambda word: word + None, lambda word: int("x"), lambda word: word.size])
def test_the_algorithms_own_error_is_still_a_violation(fault):
    mine = algorithm(lambda port, seat: fault(port.load(0)))
    assert shmcons.check(mine).broken == report_of(shmcons.simulate, mine).broken == "exception"


def test_a_count_that_wraps_round_is_pointed_out():
    mine = algorithm(lambda port, seat: port.fetch_add(0, -1), holds=lambda self, got: max(got) <= 0)
    for reason in shmcons.check(mine).reason, report_of(shmcons.simulate, mine).violation:
        assert "X[0] went below 0 in line" in reason and "wrapped round to 2**64 - 1" in reason


class Flag:
    value = None

    def set(self):
        self.value = 1

    def get(self):
        return self.value


def flag(stored):
    return algorithm(
        lambda port, seat: port.perform("get" if seat else "set"),
        spec=Flag,
        set=lambda self, port, seat: port.store(0, stored),
        get=lambda self, port, seat: port.load(0) or None,
    )


def test_a_store_that_was_not_yet_visible_is_blamed_only_if_it_is_the_cause():
    found = shmcons.check(flag(1))
    assert "it holds under sc, and fails here only because seat 0's store to X[0] in line" in found.reason
    assert "gets None" in str(found) and found.counterexample.about["reason"] == found.reason
    assert "a store was not yet visible" in shmcons.check(flag(1), memory="c11").reason
    assert "visible" not in shmcons.check(flag(0)).reason


def test_the_words_that_made_a_property_false_are_given():
    def store(port, seat):
        port.store(seat, 5)

    small = algorithm(store, invariant=lambda self, memory: memory[0] + memory[1] < 10)
    reason = "the invariant is false, with X[0] = 5, X[1] = 5"
    assert shmcons.check(small).reason == report_of(shmcons.simulate, small).violation == reason


def test_holds_may_take_the_final_memory():
    def add(port, seat):
        port.store(0, port.load(0) + 1)

    counted = algorithm(add, holds=lambda self, results, memory: memory[0] == 2)
    assert shmcons.check(counted).reason == "holds is false for the results (None, None), with X[0] = 1"
    runs = [report_of(shmcons.simulate, counted, schedule=each) for each in ("solo", "lockstep")]
    assert [each.broken for each in runs] == [None, "property"]
    assert (shmcons.odds(counted).least, shmcons.odds(counted).most) == (0, 1)


def test_a_cap_names_its_keyword():
    def count(port, seat):
        return sum(port.load(0) for _ in range(20))

    for keyword in "max_states", "max_steps":
        for tool in shmcons.check, shmcons.odds:
            assert (
                f"{keyword} (--{keyword.replace('_', '-')})" in tool(algorithm(count), **{keyword: 9}).reason
            )
