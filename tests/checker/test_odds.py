"""shmcons.odds, beside known answers, the simulator, and a solver that takes no shortcut."""

import math
from collections import defaultdict
from fractions import Fraction
from functools import cache
from itertools import product
from random import Random

import pytest
from checker.coins import Coin, Walk
from support import ROOT, command, command_json, refusal

import shmcons

ADVERSARIES = ["strong", "value-oblivious"]


def agree(results):
    return len(set(results)) == 1


def algorithm(body, **claims):
    members = {"__init__": lambda self, procs, layout: layout.add("X", 2) and None}
    return type("Mine", (shmcons.Algorithm,), {**members, "process": lambda _, *rest: body(*rest), **claims})


def test_the_known_case_is_exact():
    strong, oblivious = (shmcons.odds(Coin, procs=2, event=agree, adversary=each) for each in ADVERSARIES)
    assert (strong.least, oblivious.least) == (Fraction(1, 2), Fraction(3, 4))
    assert type(strong.least) is Fraction and (strong.most, strong.most_steps, strong.error) == (1, 6, 0)


def frequency(protocol, found, event, runs, procs=2):
    count = 0
    for seed in range(runs):
        try:
            count += bool(
                event(
                    tuple(
                        shmcons.simulate(
                            protocol=protocol, procs=procs, schedule=found.scheduler, seed=seed, trace=False
                        ).results
                    )
                )
            )
        except shmcons.Error as error:
            assert error.report.broken in ("property", "deadlock")
    return count / runs


def assert_attains(protocol, found, event, runs=300):
    spread = math.sqrt(found.least * (1 - found.least) / runs)
    assert abs(frequency(protocol, found, event, runs) - found.least) <= 4 * spread


@pytest.mark.parametrize("adversary", ADVERSARIES)
@pytest.mark.slow
def test_the_scheduler_attains_the_least(adversary):
    assert_attains(Coin, shmcons.odds(Coin, adversary=adversary), agree, 2000)


def draw_listing(random):
    kinds = ["load", "load", "store", "store", "draw", "flip", "skip if set", "add", "load there"]
    drawn = [(random.choice(kinds), random.randrange(2)) for _ in range(3)]
    return [(random.choice(["draw", "flip"]), 0), ("store", random.randrange(2)), *drawn]


def as_algorithm(listings):
    def body(port, seat):
        value, skip = 0, False
        for kind, at in listings[seat]:
            if skip:
                skip = False
            elif kind in ("load", "load there"):
                value = max(value, port.load(at if kind == "load" else value % 2))
            elif kind == "store":
                port.store(at, value)
            elif kind == "add":
                value = port.fetch_add(at, 1)
            elif kind in ("draw", "flip"):
                value = port.below(3) if kind == "draw" else int(port.flip(1, 4))
            else:
                skip = value != 0
        return value

    return algorithm(body, atomics=True)


def naive_odds(listings, sees_values, best, counts_steps=False):
    """Every history that the adversary can tell apart gets its own choice."""

    def settle(seat, line, value):
        kind = listings[seat][line][0] if line < len(listings[seat]) else None
        if kind == "skip if set":
            return settle(seat, line + 1 + (value != 0), value)
        draws = {"draw": [Fraction(1, 3)] * 3, "flip": [Fraction(3, 4), Fraction(1, 4)]}.get(kind)
        if draws is None:
            return [(1, (line, value))]
        return [(p * q, end) for draw, p in enumerate(draws) for q, end in settle(seat, line + 1, draw)]

    def pending(seat, line, value):
        kind, at = listings[seat][line] if line < len(listings[seat]) else (None, 0)
        return ("load", value % 2) if kind == "load there" else (kind, at)

    def total(worlds):
        groups = defaultdict(list)
        for chance, processes, words in worlds:
            sight = tuple(pending(seat, *each) for seat, each in enumerate(processes))
            groups[sight, (processes, words) if sees_values else None].append((chance, processes, words))
        return sum(value(sight, tuple(group)) for (sight, _), group in groups.items())

    @cache
    def value(sight, worlds):
        choices = []
        for seat, (kind, at) in enumerate(sight):
            following = []
            for chance, processes, words in worlds if kind else ():
                (line, held), after = processes[seat], list(words)
                after[at] = {"load": words[at], "store": held, "add": words[at] + 1}[kind]
                for odds, end in settle(
                    seat, line + 1, {"load": max(held, words[at]), "store": held, "add": words[at]}[kind]
                ):
                    following.append(
                        (chance * odds, (*processes[:seat], end, *processes[seat + 1 :]), tuple(after))
                    )
            choices += [total(following) + counts_steps * sum(each[0] for each in worlds)] if kind else []
        ended = sum(chance for chance, processes, _ in worlds if agree([held for _, held in processes]))
        return best(choices, default=0 if counts_steps else ended)

    return total(
        (p * q, (one, two), (0, 0)) for (p, one), (q, two) in product(settle(0, 0, 0), settle(1, 0, 0))
    )


@pytest.mark.slow
def test_random_programs_agree_with_a_naive_solver_and_with_simulation():
    differ = 0
    for seed in range(40):
        listings = [draw_listing(Random(f"{seed} {seat}")) for seat in range(2)]
        found = [shmcons.odds(as_algorithm(listings), event=agree, adversary=each) for each in ADVERSARIES]
        for each, sees in zip(found, (True, False), strict=True):
            expected = [naive_odds(listings, sees, *how) for how in ([min], [max], [max, True])]
            assert [each.least, each.most, each.most_steps] == expected, seed
            if seed < 8:
                assert_attains(as_algorithm(listings), each, agree)
        differ += found[0].least < found[1].least
    assert differ >= 5


def ruin(start, goal, up, down):
    def body(port, seat):
        stake = start
        while 0 < stake < goal:
            port.load(0)
            stake += 1 if port.flip(up, up + down) else -1
        return stake

    return algorithm(body)


def test_a_loop_gets_its_closed_form():
    fair = shmcons.odds(ruin(3, 10, 1, 1), 1, event=any)
    assert (fair.least, fair.most, fair.most_steps, fair.error) == (Fraction(3, 10), Fraction(3, 10), 21, 0)
    biased, ratio = shmcons.odds(ruin(40, 100, 49, 51), 1, event=any), Fraction(51, 49)
    assert abs(Fraction(biased.least) - (1 - ratio**40) / (1 - ratio**100)) <= biased.error < 1e-9
    assert biased.error > 0


def test_a_slow_leak_does_not_pass_for_convergence():
    def body(port, seat):
        while not port.flip(1, 100_000):
            port.load(0)
        return port.flip(1, 3)

    found = shmcons.odds(algorithm(body), 1, event=any)
    assert (found.least, found.most_steps) == (Fraction(1, 3), 99_999)


@pytest.mark.slow
def test_the_shared_walk_meets_the_bound_of_aspnes_and_herlihy():
    found = shmcons.odds(Walk, event=all)
    assert found.least == Fraction(49, 128) >= Fraction(1, 4)  # their bound is (K - 1) / 2K, and K is 2
    assert_attains(Walk, found, all, 1000)


@pytest.mark.parametrize("adversary", ADVERSARIES)
@pytest.mark.slow
def test_a_private_loop_is_hidden_and_takes_no_steps(adversary):
    def body(port, seat):
        while (draw := port.below(4)) == 3:
            pass
        return port.load(0) + draw

    found = shmcons.odds(algorithm(body), event=agree, adversary=adversary)
    assert (found.least, found.most, found.most_steps) == (Fraction(1, 3), Fraction(1, 3), 2)
    assert_attains(algorithm(body), found, agree)


@pytest.mark.parametrize("adversary", ADVERSARIES)
def test_a_wait_blocks_and_a_spin_can_be_kept_spinning(adversary):
    def lock(port, seat):
        port.wait_until(lambda: not port.swap(0, 1))
        port.store(0, 0)

    def wait_for_the_other(port, seat):
        port.store(0, seat)
        port.wait_until(lambda: not port.load(0))

    found = shmcons.odds(algorithm(lock, atomics=True), adversary=adversary)
    assert found.least == 1 and found.most_steps < math.inf
    assert frequency(algorithm(lock, atomics=True), found, agree, 5) == 1
    stuck = shmcons.odds(algorithm(wait_for_the_other), adversary=adversary)
    assert (stuck.least, stuck.most, frequency(algorithm(wait_for_the_other), stuck, agree, 5)) == (0, 1, 0)

    def spin(port, seat):
        while seat and not port.load(0):
            pass
        port.store(0, 1)

    found = shmcons.odds(algorithm(spin), adversary=adversary)
    assert (found.least, found.most, found.most_steps) == (0, 1, math.inf)


def test_a_run_that_is_cut_off_lacks_the_event():
    def body(port, seat):
        if port.flip(1, 5):
            raise shmcons.IncompleteError("enough")

    found = shmcons.odds(algorithm(body), 1)
    assert (found.least, found.cut_off) == (Fraction(4, 5), Fraction(1, 5))


def test_a_cap_gives_no_number():
    found = shmcons.odds(Walk, adversary="value-oblivious", max_states=3000)
    assert (found.verdict, found.least, found.most, found.scheduler) == ("incomplete", None, None, None)
    assert "bounded runs" in found.reason

    def spin(port, seat):
        tries = 0
        while not port.load(0):
            tries += 1
        return tries

    assert "tries keeps changing" in shmcons.odds(algorithm(spin), max_steps=50).reason


@pytest.mark.parametrize("options", [{"procs": 3}, {"procs": 2, "memory": "tso"}, {"procs": 2, "kill": 1}])
def test_the_scheduler_refuses_another_run(options):
    with pytest.raises(ValueError, match="was found for Coin"):
        shmcons.simulate(protocol=Coin, schedule=shmcons.odds(Coin).scheduler, **options)


@pytest.mark.slow
def test_the_command_takes_holds_as_its_event():
    arguments, home = (
        ("odds", "--protocol", "checker.coins:Coin", "--adversary", "Value_Oblivious"),
        ROOT / "tests",
    )
    found = command_json(*arguments, cwd=home)
    assert (found["least"], found["exact"]["least"], found["verdict"]) == (0.75, "3/4", "complete")
    assert "3/4 = 0.75" in command(*arguments, cwd=home).stdout
    assert "incomplete" in refusal(*arguments, "--max-states", 3, status=3, cwd=home)
    assert "invalid choice" in refusal(*arguments, "--adversary", "weak", cwd=home)
