"""A counterexample's page says what really happened, in a real browser."""

from functools import partial
from itertools import pairwise

import pytest
from algorithms.test_textbook import TABLE
from render.browsing import press, registers, texts

import shmcons
from shmcons import examples
from shmcons.checker.search import Search
from shmcons.registers.layout import region_of, register_name

pytestmark = pytest.mark.slow

CARDS_AT_EACH_STEP = """() => Array.from({length: +slider.max + 1}, (_, position) => {
    document.body.hidden = true;  // laying each step out would take most of the time
    (position ? forward : first).click();
    const cards = [...document.querySelectorAll(".register")];
    return Object.fromEntries(cards.map((card) => [...card.children].map((part) => part.textContent)));
})"""


@pytest.fixture
def memories(monkeypatch, memory):
    """The latest counterexample's memory after each of its moves, read from the states of its search."""
    found, fail = [], Search._fail

    def listen(search, breach, state, afterwards=(), *rest):
        fail(search, breach, state, afterwards := list(afterwards), *rest)
        if search.system.memory != memory:  # a search that only helps to word the reason
            return
        space, states, path = search.space, search.space.states, [state]
        while (parent := states.parents.get(path[0])) >= 0:
            path.insert(0, parent)
        moves = [
            next(
                space.moves_made[move] for move, row in states.moves_from(before) if row == states.row(after)
            )
            for before, after in pairwise(path)
        ]
        numbers = {tuple(states.row(each)): each for each in range(states.parents.length)}
        for move in afterwards:
            rows = [row for number, row in states.moves_from(path[-1]) if space.moves_made[number] is move]
            path += [numbers[tuple(row)] for row in rows[:1]]
            moves += [move] * len(rows[:1])
        setup = search.system.setup
        shown = [
            {
                register_name(setup.regions, at): _shown(setup, at, words[at])
                for region in setup.regions
                for at in region
            }
            for words in (space.words(space.standing_of(each)[1]) for each in path)
        ]
        found[:] = zip([None, *moves], shown, strict=True)

    monkeypatch.setattr(Search, "_fail", listen)
    return found


def _shown(setup, address, word):
    return setup.algorithm.describe_word(region_of(setup.regions, address).name, word) or str(word)


@pytest.mark.parametrize("memory", ["sc", "tso", "c11"])
def test_every_card_is_the_models_word_at_every_step_of_every_example(tab, show, memories, memory):
    shown = 0
    for name in [name for name in examples.__all__ if TABLE[name].broken[memory]]:
        check = partial(shmcons.check, getattr(examples, name), TABLE[name].procs, memory=memory)
        if (recording := check().counterexample or check(require="deadlock-free").counterexample) is None:
            assert TABLE[name].broken[memory] in ("must_reach", "incomplete")  # no run shows that
            continue
        show(recording)
        # Memory changes only at a step that reaches it, and each of those begins a move of the search.
        reaching = ("store", "drain", "atomic")
        (_, words), *moves = memories
        locks = {name for name, *_ in recording.about.get("blocking", ())}
        after_each = (
            words
            for move, words in moves
            for kind, address, _ in move.actions[:1]
            if kind in reaching and region_of(recording.regions, address).name not in locks
        )
        expected = [
            words,
            *(words := next(after_each) if step["kind"] in reaching else words for step in recording),
        ]
        for position, (cards, words) in enumerate(
            zip(tab.evaluate(CARDS_AT_EACH_STEP), expected, strict=True)
        ):
            assert cards.items() <= words.items(), (name, position)
        assert (cards or locks) and next(after_each, None) is None
        shown += 1
    assert shown >= 10


def go_to(tab, recording, wanted):
    """The first step that is wanted."""
    number, step = next((number, step) for number, step in enumerate(recording, 1) if wanted(step))
    tab.fill("#slider", str(number))
    return step


def test_an_older_load_names_its_store_and_marks_that_row(tab, show):
    show(recording := shmcons.check(examples.TreiberStack, memory="c11").counterexample)
    go_to(tab, recording, lambda step: step["note"])
    assert "loads TOP[0]: no node, count 2 (older: step 10's store)" in texts(tab, ".row.now div")
    assert texts(tab, ".row.linked > *") == [
        "10",
        "compare_and_swap on TOP[0]: node 1, count 1 -> no node, count 2",
        "",
    ]
    assert registers(tab)["TOP[0]"] == "node 2, count 2"


class LateSwap(shmcons.Algorithm):
    """Seat 1's compare-and-swap can fail on a word that has long been replaced."""

    atomics = True

    def __init__(self, procs, layout):
        self.door, self.flag = layout.add("DOOR", initial=2)[0], layout.add("FLAG")[0]

    def process(self, port, seat):
        if seat == 0:
            port.store(self.door, 1)
            return port.store(self.flag, 1)
        return port.load(self.flag) and port.compare_and_swap(self.door, 1, 0)

    def holds(self, results):
        return results[1] != 2

    def describe_word(self, region, word):
        return ["gone", "open", "shut"][word] if region == "DOOR" else None


def test_a_failed_atomic_says_what_it_expected_and_changes_no_card(tab, show):
    show(recording := shmcons.check(LateSwap, memory="c11").counterexample)
    go_to(tab, recording, lambda step: step["kind"] == "atomic")
    said = "compare_and_swap on DOOR fails: it is shut, expected open (older: the initial word)"
    assert said in texts(tab, ".row.now div") and said in str(recording)
    assert registers(tab)["DOOR"] == "open"


def test_both_accesses_of_a_race_are_marked(tab, show):
    show(shmcons.check(examples.ReferenceCountRelaxed, memory="c11"))
    press(tab, "End")
    first, second = texts(tab, ".row.culprit > span")
    assert [each.partition("(")[2] for each in texts(tab, ".row.culprit :is(.load, .store)")] == [
        f"data race with step {second})",
        f"data race with step {first})",
    ]
    assert len(texts(tab, "#marks .race-mark")) == 2


def test_a_wrong_result_of_none_is_shown(tab, show):
    show(shmcons.check(examples.RingBuffer, memory="c11"))
    press(tab, "End")
    assert texts(tab, ".span.culprit")[0].endswith("→ None") and "gets None" in texts(tab, ".row.culprit div")


def test_advised_fences_are_marked_in_the_source(tab, show, tmp_path):
    found = shmcons.check(examples.MoirAndersonWithoutFences, fences=True)
    found.counterexample.save(tmp_path / "saved")
    for shown in found, shmcons.replay(tmp_path / "saved"):
        show(shown)
        assert texts(tab, ".line:has(.advice) > span") == [str(each["line"]) for each in found.fences]


def test_a_starving_seats_head_says_so(tab, show):
    show(found := shmcons.check(examples.FastLock, require="starvation-free"))
    press(tab, "End")
    (starving,) = [seat for seat, status in enumerate(texts(tab, ".status")) if status == "held up for ever"]
    assert f"seat {starving} " in found.reason


def locks(tab):
    return dict(zip(texts(tab, ".lock span"), texts(tab, ".lock b"), strict=True))


class Stuck(shmcons.Algorithm):
    """Seat 0 waits on a condition and keeps the only ticket, which seat 1 needs before it can notify."""

    def __init__(self, procs, layout):
        self.lock, self.tickets = layout.lock("LOCK"), layout.semaphore("TICKETS", 1)
        self.ready, self.has_begun = layout.condition("READY", self.lock), layout.add("BEGUN")[0]

    def process(self, port, seat):
        port.wait_until(lambda: seat == 0 or port.load(self.has_begun))
        with self.lock.held(port):
            self.tickets.acquire(port)
            port.store(self.has_begun, 1)
            self.ready.notify(port) if seat else self.ready.wait(port)


def test_the_page_says_who_holds_and_who_awaits_each_lock(tab, show):
    with pytest.raises(shmcons.ViolationError) as caught:
        shmcons.simulate(protocol=Stuck, procs=2, seed=1)
    for shown in shmcons.check(Stuck), caught.value.report:
        show(shown)
        assert locks(tab) == {"LOCK": "free", "TICKETS": "1 left", "READY": "awaited by nobody"}
        press(tab, "End")
        assert locks(tab) == {
            "LOCK": "held by seat 1",
            "TICKETS": "0 left; held by seat 0; awaited by seat 1",
            "READY": "awaited by seat 0",
        }
        assert texts(tab, ".status") == ["waits on READY for ever", "waits for TICKETS for ever"]
        assert registers(tab) == {"BEGUN": "1"}


def test_a_seat_that_is_notified_awaits_the_lock(tab, show):
    show(recording := shmcons.check(examples.BoundedBufferOneCondition, 3).counterexample)
    step = go_to(tab, recording, lambda step: step["kind"] == "notify" and step["value"]["woken"])
    (woken,) = step["value"]["woken"]
    assert locks(tab)["LOCK"] == f"held by seat {step['seat']}; awaited by seat {woken}"
    assert texts(tab, ".status")[woken] == "waits for LOCK"


PHRASES = ["שלום, עולם!", "می\u200cخواهم، بروم", "סיבה: הסבר (קצר) 2 פעמים"]
ORDINARY = (
    "\N{WOMAN}\N{ZERO WIDTH JOINER}\N{PERSONAL COMPUTER} 1\N{NARROW NO-BREAK SPACE}000\N{NO-BREAK SPACE}€"
)


def test_phrases_stay_whole_and_ordinary_characters_are_not_spelled_out(tab, show):
    class Speaking(shmcons.Algorithm):
        def __init__(self, procs, layout):
            self.word = layout.add(ORDINARY)[0]

        def process(self, port, seat):
            port.store(self.word, 1)
            return *PHRASES, ORDINARY, "\\u200c\N{RIGHT-TO-LEFT OVERRIDE}"

        def holds(self, results):
            return False

    show(shmcons.check(Speaking, 1))
    press(tab, "End")
    assert texts(tab, ".row .return bdi") == texts(tab, "h1 bdi") == PHRASES
    assert texts(tab, ".row .return")[0].endswith(rf"'{ORDINARY}', '\\u200c\u202e')")
    assert list(registers(tab)) == [ORDINARY]
