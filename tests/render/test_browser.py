"""The steps view and the page as a whole, driven as a reader drives them, in a real browser."""

import itertools
from pathlib import Path

import pytest
from playwright.sync_api import expect
from render.browsing import in_sight, press, registers, texts
from support import command

import shmcons
from shmcons import examples
from shmcons.registers.layout import Layout
from shmcons.render.page.document import Page
from shmcons.render.page.steps import steps_view
from shmcons.render.recording import Recording
from shmcons.traces.replay import RecordedStep

HOSTILE = '</script><img src=x onerror="alert(1)">$title &amp;'

pytestmark = pytest.mark.slow


def test_petersons_counterexample_steps_forward_and_back(tab, show, tmp_path):
    page = tmp_path / "peterson.html"
    done = command("check", "--protocol", "shmcons.examples:PetersonWithoutFence", "--html", page)
    assert done.returncode == 1
    show(page)
    assert "mutual exclusion is broken" in tab.inner_text("h1")
    assert texts(tab, ".status") == ["not started"] * 2

    press(tab, "ArrowRight", "ArrowRight")
    assert texts(tab, ".row.now div") == ["buffers FLAG[0] = 1", ""]
    assert texts(tab, ".buffer-box div") == ["FLAG[0] = 1"]
    assert "port.store(self.flag[seat], 1)← seat 0" in texts(tab, ".line.now")[0]

    press(tab, "End")
    assert texts(tab, ".status") == ["in the critical section"] * 2
    assert texts(tab, ".buffer-box div") == ["FLAG[0] = 1", "TURN[0] = 1", "FLAG[1] = 1", "TURN[0] = 0"]
    assert registers(tab) == {"FLAG[0]": "0", "FLAG[1]": "0", "TURN[0]": "0"}

    press(tab, "ArrowLeft")
    assert texts(tab, ".status") == ["in the critical section", "running"]
    tab.fill("#slider", "1")
    assert (tab.inner_text("#position"), texts(tab, ".buffer-box div")) == ("step 1 of 10", [])
    tab.click("#forward")
    press(tab, "Space")
    expect(tab.locator("#position")).not_to_have_text("step 2 of 10")


def test_a_lasso_goes_round_again(tab, show):
    lasso = shmcons.check(examples.FastLock, memory="sc", require="starvation-free").counterexample
    stem = [step["kind"] for step in lasso].index("loop")
    show(lasso)
    tab.click("#marks .loop-mark")
    assert texts(tab, ".row.now .loop")
    press(tab, "End", "ArrowRight")
    assert tab.inner_text("#position") == f"step {stem + 1} of {len(lasso) - 1}"


def test_the_registers_and_buffers_explain_every_load(tab, show):
    show(shmcons.simulate(protocol=examples.Bakery, procs=2, memory="tso", seed=4))
    seen = tab.evaluate("""() => Array.from({length: slider.max}, () => {
        forward.click();
        const all = (selector, root = document) => [...root.querySelectorAll(selector)];
        const lanes = all(".row.now div").map((each) => each.textContent), seat = lanes.findIndex(Boolean);
        const stores = all(".buffer-box div", all(".head")[seat]);
        const buffer = stores.map((each) => each.textContent.split(" = "));
        const memory = all(".register").map((each) => [...each.children].map((part) => part.textContent));
        return [lanes[seat], [...memory, ...buffer]];
    })""")
    loads = [(step[6:].split(": "), dict(view)) for step, view in seen if step.startswith("loads")]
    assert {word for (_, word), _ in loads} > {"0", "1"}
    assert all(view[name] == word for (name, word), view in loads)


def test_a_real_run_has_decoded_words_and_claims_no_buffers(tab, show):
    report = shmcons.run([1, 1], protocol="aspnes-herlihy")
    show(report)
    assert registers(tab)["ROUND[1]"] == "empty"
    press(tab, "End")
    assert registers(tab)["ROUND[1]"] == f"round {report.memory['ROUND'][1] // 4}, bit 1"
    assert texts(tab, ".status") == ["decides 1"] * 2
    assert "no store buffers" in tab.inner_text("#note") and not texts(tab, ".buffer-box")
    press(tab, "h")
    assert tab.inner_text("#position").endswith(" ms")


def test_a_load_that_the_clocks_cannot_explain_is_marked(tab, show, tmp_path):

    recorded_steps = [
        RecordedStep(0, "store", 0, 7),
        RecordedStep(1, "load", 0, 0),
        RecordedStep(1, "load", 0, 7),
    ]
    steps = steps_view(
        Recording({"procs": 2}, [Layout().add("X")], recorded_steps.__iter__), is_ordered=False
    )
    (tmp_path / "real.html").write_text(Page("", "", [], steps).html())
    show(tmp_path / "real.html")
    assert texts(tab, ".load") == ["loads X: 0 (out of clock order)", "loads X: 7"]


def test_a_file_of_version_1_has_its_words_decoded(tab, show):
    show(shmcons.replay(Path(__file__).parent.parent / "sim/format_1.replay"))
    press(tab, "End")
    tab.fill("#find", "choice[0")
    assert registers(tab) == {"CHOICE[0]": "bit 1"}


def test_the_search_box_says_when_nothing_matches_and_gives_the_keys_back(tab, show):
    show(shmcons.replay(Path(__file__).parent.parent / "sim/format_1.replay"))
    for leave in lambda: tab.click("#first"), lambda: press(tab, "Escape"), lambda: tab.click("h1"):
        tab.fill("#slider", "0")
        tab.fill("#find", "nothing")
        assert "No register" in tab.inner_text("#registers")
        leave()
        press(tab, "ArrowRight")
        assert tab.input_value("#slider") == "1"


class Forgetful(shmcons.Algorithm):
    """Seat 0's 51st read of 100 is wrong, and seat 1 never gets its answer."""

    class spec:
        def read(self):
            return 0

    def __init__(self, procs, layout):
        self.count = layout.add("COUNT")[0]

    def process(self, port, seat):
        for _ in range(100):
            port.perform("read")

    def read(self, port, seat):
        if seat == 1:
            port.wait_until(lambda: port.load(self.count) > 100)
        port.store(self.count, count := port.load(self.count) + 1)
        return int(count == 51)


def test_a_long_history_marks_the_wrong_result_and_the_pending_call(tab, show):
    with pytest.raises(shmcons.ViolationError) as caught:
        shmcons.simulate(protocol=Forgetful, procs=2, schedule="lockstep", seed=1)
    show(caught.value.report)
    tab.click("#marks .misfit-mark")
    assert texts(tab, ".span.culprit") == ["read() → 1"] and in_sight(tab, ".span.culprit")
    assert texts(tab, ".span.pending") == ["read(), pending"] and "allowed 0." in tab.inner_text("#misfit")
    assert registers(tab) == {"COUNT": "51"} and tab.inner_text("#which").endswith("of 101")


def test_a_store_buffer_shows_all_its_stores(tab, show, tmp_path):
    region = Layout().add("X", 6)
    recorded_steps = [RecordedStep(0, "buffer", address, 1) for address in region]
    steps = steps_view(Recording({"procs": 2}, [region], recorded_steps.__iter__))
    (tmp_path / "full.html").write_text(Page("", "", [], steps).html())
    show(tmp_path / "full.html")
    press(tab, "End")
    assert len(texts(tab, ".held")) == 6 and in_sight(tab, ".held")


def test_right_to_left_names_leave_the_numbers_beside_them_in_order(tab, show):
    class Named(shmcons.Algorithm):
        def __init__(self, procs, layout):
            self.words = layout.add("דגל ראשי", 2, 3)

        def process(self, port, seat):
            port.store(self.words.start + 5, 7)
            raise ValueError("علم[1][2] = 7")

    with pytest.raises(shmcons.ViolationError) as caught:
        shmcons.simulate(protocol=Named, procs=1)
    show(caught.value.report)
    left_edges = """(element) => {
        const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
        const range = new Range(), boxes = [];
        for (let text; (text = texts.nextNode()); ) {
            for (const {index} of text.data.matchAll(/[דع\\d]/g)) {
                range.setStart(text, index);
                range.setEnd(text, index + 1);
                boxes.push(range.getBoundingClientRect());
            }
        }
        // A heading ends with this file's path and line, which may wrap.
        return boxes.filter((box) => (box.top + box.bottom) / 2 < boxes[0].bottom).map((box) => box.left);
    }"""
    for key, selector in ("End", ".row .store"), ("End", "h1"), ("h", "#queues code"):
        press(tab, key)
        edges = tab.locator(selector).evaluate(left_edges)
        assert len(edges) >= 3 and edges == sorted(edges)


class Hostile(shmcons.Algorithm):
    def __init__(self, procs, layout):
        self.odd, self.big = layout.add(HOSTILE), layout.add("BIG")

    def process(self, port, seat):
        port.store(self.big[0], 2**64 - 1)
        port.store(self.odd[0], len("<img src=y>"))
        return HOSTILE

    def describe_word(self, region, word):
        return "<img src=z>\x1b\ud800" if region == HOSTILE and word else None

    def holds(self, results):
        return False


def test_names_and_values_stay_text_in_a_notebook(tab, tmp_path):
    with pytest.raises(shmcons.ViolationError) as caught:
        shmcons.simulate(protocol=Hostile, procs=1)
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{caught.value.report._repr_html_()}')
    tab.goto((tmp_path / "notebook.html").as_uri())
    frame = tab.frame_locator("iframe")
    frame.locator("#last").click()
    assert registers(frame) == {HOSTILE: r"<img src=z>\x1b\ud800", "BIG": str(2**64 - 1)}
    assert HOSTILE in texts(frame, "h1")[0] and texts(frame, ".status") == [f"returns {HOSTILE!r}"]
    assert "<img src=y>" in texts(frame, "#source")[0]
    press(tab, "h")
    expect(frame.locator("#queues code")).to_have_text(HOSTILE)
    assert frame.locator("img").count() == tab.locator("img").count() == 0


def test_both_colour_schemes_have_contrast(tab, show, prefer):
    def luminance(name):
        tab.evaluate(f"document.body.style.outlineColor = 'var(--{name})'")
        colour = tab.evaluate("getComputedStyle(document.body).outlineColor")
        channels = (int(each) / 255 for each in colour[4:-1].split(","))
        return 0.05 + sum(
            weight * each**2.2 for weight, each in zip((0.2126, 0.7152, 0.0722), channels, strict=True)
        )

    show(shmcons.check(examples.PetersonWithoutFence))
    for scheme in "light", "dark":
        prefer(scheme)
        assert (luminance("paper") > luminance("ink")) == (scheme == "light")
        inks = map(luminance, ("ink", "quiet", "accent", "good", "bad"))
        papers = map(luminance, ("paper", "panel", "lit", "held", "critical"))
        assert min(max(pair) / min(pair) for pair in itertools.product(inks, papers)) >= 4.5
    tab.click("#scheme")
    assert luminance("paper") > luminance("ink")
