"""The page, driven as a reader drives it, in real Chromium."""

import itertools
import shutil
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import command, command_json

import shmcons
from shmcons import examples
from shmcons.registers.layout import Layout
from shmcons.render.page.document import Page
from shmcons.render.page.steps import steps_view
from shmcons.render.recording import Recording
from shmcons.traces.replay import Moment

CHROMIUM = shutil.which("chromium")
FLAGS = "gpu quic background-networking component-update sync"
HOSTILE = '</script><img src=x onerror="alert(1)">$title &amp;'

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH; install Debian's")


@pytest.fixture(scope="module")
def browser():
    flags = ["--no-first-run", *(f"--disable-{flag}" for flag in FLAGS.split())]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def tab(browser):
    """It must meet no error, and ask for nothing but the file that it is sent to."""
    tab, trouble = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True), []
    tab.on("pageerror", lambda error: trouble.append(error))
    tab.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    tab.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
    yield tab
    tab.close()
    assert trouble == []


@pytest.fixture
def show(tab, tmp_path):
    def show(shown):
        if not isinstance(shown, Path):
            shown.to_html(tmp_path / "page.html")
            shown = tmp_path / "page.html"
        tab.goto(shown.as_uri())
        tab.wait_for_selector("body[data-ready]")

    return show


def texts(tab, selector):
    return tab.locator(selector).all_text_contents()


def registers(tab):
    return dict(zip(texts(tab, ".register span"), texts(tab, ".register b"), strict=True))


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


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
    lasso = shmcons.check(examples.DekkerWithoutTurns, memory="sc", forever=True).counterexample
    stem = [step["kind"] for step in lasso].index("loop")
    show(lasso)
    tab.click("#marks .loop-mark")
    assert texts(tab, ".row.now .loop")
    press(tab, "End", "ArrowRight")
    assert tab.inner_text("#position") == f"step {stem + 1} of {len(lasso) - 1}"


def test_the_registers_and_buffers_explain_every_load(tab, show):
    show(shmcons.simulate(protocol=examples.Bakery, procs=3, memory="tso", seed=4))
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


def test_a_trap_at_64_plays_and_jumps_to_its_hot_spot(tab, show, tmp_path):
    page = tmp_path / "trap.html"
    report = command_json("simulate", "-n", 64, "--seed", 1, "--schedule", "trap@B[3][2][3]", "--html", page)
    assert page.stat().st_size < 5_000_000 and report["hot_spot"] >= 16
    show(page)
    assert not tab.is_visible("#steps")
    assert texts(tab, "figcaption b") == list(report["regions"])

    def painted():
        return tab.evaluate("""() => [...document.querySelectorAll("canvas")].some((canvas) =>
            canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))""")

    assert painted()
    press(tab, "Home")
    assert not painted()
    press(tab, "Space")
    expect(tab.locator("#slider")).not_to_have_value("0")
    tab.click("#worst")
    assert (texts(tab, "#queues b")[0], texts(tab, "#queues code")[0]) == (
        str(report["hot_spot"]),
        "B[3][2][3]",
    )
    assert str(report["hot_spot"]) in texts(tab, "figure:has(b:text-is('B')) .queue")


def test_pointing_reads_a_register_of_a_grid(tab, show):
    report = shmcons.simulate(protocol=examples.MoirAnderson, procs=12, seed=1)
    show(report)
    press(tab, "End")
    box = tab.locator("canvas").nth(1).bounding_box()
    assert box["width"] == pytest.approx(box["height"])
    tab.mouse.move(box["x"] + box["width"] * 2.5 / 12, box["y"] + box["height"] * 0.5 / 12)
    assert tab.inner_text("#pointed").startswith(f"DOOR[0][2]: {report.accesses['DOOR'][0, 2]} accesses")
    press(tab, "Home")
    assert tab.inner_text("#pointed") == "DOOR[0][2]: 0 accesses, and a queue of 0"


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

    moments = [Moment(0, "store", 0, 7), Moment(1, "load", 0, 0), Moment(1, "load", 0, 7)]
    steps = steps_view(Recording({"procs": 2}, [Layout().add("X")], moments.__iter__), is_ordered=False)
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


PHONES = [(390, 720), (320, 568), (568, 320)]
# Whether its first and last lines are what a finger would touch there: neither cut off nor covered.
IN_SIGHT = """(element) => {
    const {left, right, top, bottom} = element.getBoundingClientRect();
    return [[left + 4, top + 3], [right - 4, bottom - 3]].every(
        ([x, y]) => element.contains(document.elementFromPoint(x, y)));
}"""


def in_sight(tab, selector):
    return tab.locator(selector).evaluate_all(f"(all) => all.length > 0 && all.every({IN_SIGHT})")


@pytest.mark.parametrize(("width", "height"), [(1280, 720), *PHONES])
def test_a_history_shows_its_overlap_and_what_the_spec_allows(tab, show, width, height):
    tab.set_viewport_size({"width": width, "height": height})
    found = shmcons.check(examples.SnapshotSingleCollect, procs=3)
    show(found)
    scan, *updates = (each.bounding_box() for each in tab.locator(".span").all())
    edges = [scan["x"], *(x for each in updates for x in (each["x"], each["x"] + each["width"]))]
    assert len(updates) == 2 and edges == sorted(edges) and edges[-1] < scan["x"] + scan["width"]
    assert in_sight(tab, ".span") and texts(tab, ".span.culprit")[0].startswith("scan() → (")
    assert " or ".join(found.counterexample.about["allowed"]) in tab.inner_text("#misfit")
    tab.click(".span.culprit")
    assert in_sight(tab, ".row.now.culprit") and (width < 1280 or in_sight(tab, ".span"))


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


@pytest.mark.parametrize(("width", "height"), PHONES)
def test_a_phone_shows_each_step_with_its_source_line(tab, show, width, height):
    tab.set_viewport_size({"width": width, "height": height})
    crowd = shmcons.simulate(protocol=examples.Bakery, procs=8, memory="tso", seed=1)
    for shown, positions in (
        (shmcons.check(examples.PetersonWithoutFence), range(2, 11)),
        (crowd, (40, 90, 150)),
    ):
        show(shown)
        for position in positions:
            tab.fill("#slider", str(position))
            assert in_sight(tab, ".row.now, .line.now, #controls button, #position")
            assert tab.evaluate("document.documentElement.scrollWidth") == width
        assert (
            min(each.bounding_box()["height"] for each in tab.locator(".line:has(.here:not(:empty))").all())
            < 100
        )
    assert tab.locator("#buffered").bounding_box()["height"] > 15


def test_the_lanes_scroll_from_one_end_of_a_run_to_the_other(tab, show):
    tab.set_viewport_size({"width": 390, "height": 720})
    show(shmcons.simulate(protocol=examples.Bakery, procs=8, memory="tso", seed=1))
    press(tab, "End")
    last = tab.input_value("#slider")
    assert int(last) > 250
    tab.hover("#lanes")
    for turn, row, number in (-2000, ".row:first-child", "1"), (2000, ".row:last-child", last):
        for _ in range(50):
            tab.mouse.wheel(0, turn)
            tab.evaluate("new Promise(requestAnimationFrame)")
            if texts(tab, f"{row} > span") == [number] and in_sight(tab, row):
                break
        else:
            pytest.fail(f"step {number} is out of reach")
        numbers = list(map(int, texts(tab, ".row > span")))
        assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert tab.input_value("#slider") == last


def test_a_store_buffer_shows_all_its_stores(tab, show, tmp_path):
    region = Layout().add("X", 6)
    moments = [Moment(0, "buffer", address, 1) for address in region]
    steps = steps_view(Recording({"procs": 2}, [region], moments.__iter__))
    (tmp_path / "full.html").write_text(Page("", "", [], steps).html())
    show(tmp_path / "full.html")
    press(tab, "End")
    assert len(texts(tab, ".held")) == 6 and in_sight(tab, ".held")


def test_faults_and_decisions_are_told_and_marked(tab, show):
    report = shmcons.run(procs=12, protocol="gossip", kill=6, stop=5, seed=1)
    show(report)
    told = tab.inner_text("header")
    assert all(each in told for each in ("6 killed", "5 stopped", f"work {report.work:,}", "overlap"))
    counts = Counter()
    for title in tab.locator("#marks i").evaluate_all("(all) => all.map((each) => each.title)"):
        who, what = title.split(": ")
        counts[what] += 1 if who.startswith("seat") else int(who.split()[0])
    assert counts == {"killed": 6, "stopped": 5, "decided": 1}


def test_two_protocols_open_on_their_worst_moments_against_one_axis(tab, show):
    for protocol in "gossip", "conciliator":
        report = shmcons.simulate(protocol=protocol, procs=32, schedule="lockstep", seed=1)
        show(report)
        assert tab.inner_text("#longest") == f"{report.hot_spot} of 32 processes"
        assert texts(tab, "#axis span") == ["n = 32", "16", "0"]
        drawn = tab.evaluate("curve.firstChild.getBBox().height / curve.viewBox.baseVal.height")
        assert drawn == pytest.approx(report.hot_spot / 32)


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


def test_both_colour_schemes_have_contrast(tab, show):
    def luminance(name):
        tab.evaluate(f"document.body.style.outlineColor = 'var(--{name})'")
        colour = tab.evaluate("getComputedStyle(document.body).outlineColor")
        channels = (int(each) / 255 for each in colour[4:-1].split(","))
        return 0.05 + sum(
            weight * each**2.2 for weight, each in zip((0.2126, 0.7152, 0.0722), channels, strict=True)
        )

    show(shmcons.check(examples.PetersonWithoutFence))
    for scheme in "light", "dark":
        tab.emulate_media(color_scheme=scheme)
        assert (luminance("paper") > luminance("ink")) == (scheme == "light")
        inks = map(luminance, ("ink", "quiet", "accent", "good", "bad"))
        papers = map(luminance, ("paper", "panel", "lit", "held", "critical"))
        assert min(max(pair) / min(pair) for pair in itertools.product(inks, papers)) >= 4.5
    tab.click("#scheme")
    assert luminance("paper") > luminance("ink")
