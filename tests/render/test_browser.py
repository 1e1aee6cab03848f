"""The page, driven as a reader drives it, in real Chromium."""

import itertools
import shutil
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
    box = tab.locator("canvas").nth(1).bounding_box()
    assert box["width"] == pytest.approx(box["height"])
    tab.mouse.move(box["x"] + box["width"] * 2.5 / 12, box["y"] + box["height"] * 0.5 / 12)
    assert tab.inner_text("#pointed").startswith(f"DOOR[0][2]: {report.accesses['DOOR'][0, 2]} accesses")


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
