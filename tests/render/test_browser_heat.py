"""The heat map, in a real browser."""

import re
from collections import Counter
from itertools import combinations

import pytest
from playwright.sync_api import expect
from render.browsing import press, registers, texts, unpacked
from support import command_json

import shmcons
from shmcons import examples
from shmcons.registers.layout import register_name

pytestmark = pytest.mark.slow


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


def test_faults_and_decisions_are_told_and_marked(tab, show):
    report = shmcons.run(procs=12, protocol="gossip", kill=4, stop=3, restart=2, resume=True, seed=1)
    show(report)
    told = tab.inner_text("header")
    assert all(
        each in told for each in ("4 killed", "3 stopped", "2 restarted", f"work {report.work:,}", "overlap")
    )
    seats = {"killed": [], "stopped": [], "resumed": [], "restarted": [], "decided": []}
    for title in tab.locator("#marks i").evaluate_all("(all) => all.map((each) => each.title)"):
        who, what = title.split(": ")
        seats[what] += map(int, re.findall(r"\d+", who))
    faults = {
        fault: [each["seat"] for each in report.attempts if each["fault"] == fault]
        for fault in ("kill", "stop", "restart")
    }
    assert [sorted(seats[what]) for what in ("killed", "stopped", "resumed", "restarted")] == [
        sorted(faults[fault]) for fault in ("kill", "stop", "stop", "restart")
    ]
    assert seats["decided"]
    boxes = [each.bounding_box() for each in tab.locator("#marks i").all()]
    assert not any(
        abs(a["x"] - b["x"]) < a["width"] and abs(a["y"] - b["y"]) < a["height"]
        for a, b in combinations(boxes, 2)
    )
    tab.locator("#marks .restart-mark").first.click()
    assert tab.inner_text("#said").endswith(": restarted")


def test_two_protocols_open_on_their_worst_moments_against_one_axis(tab, show):
    for protocol in "gossip", "conciliator":
        report = shmcons.simulate(protocol=protocol, procs=32, schedule="lockstep", seed=1)
        show(report)
        assert tab.inner_text("#longest") == f"{report.hot_spot} of 32 processes"
        assert texts(tab, "#axis span") == ["n = 32", "16", "0"]
        drawn = tab.evaluate("curve.firstChild.getBBox().height / curve.viewBox.baseVal.height")
        assert drawn == pytest.approx(report.hot_spot / 32)


POINT_AT_EACH_BUBBLE = """() => [...document.querySelectorAll(".queue")].map((bubble) => {
    bubble.scrollIntoView({block: "center"});
    const {left, top, width, height} = bubble.getBoundingClientRect();
    const at = {clientX: left + width / 2, clientY: top + height / 2};
    document.elementFromPoint(at.clientX, at.clientY).dispatchEvent(new PointerEvent("pointermove", at));
    return [bubble.textContent, pointed.textContent];
})"""


@pytest.mark.parametrize(
    "options",
    [
        {"protocol": "conciliator", "procs": 64, "schedule": "lockstep"},
        {"protocol": "gossip", "procs": 64},
        {"protocol": examples.MoirAnderson, "procs": 170, "schedule": "lockstep"},  # it shares cells
    ],
    ids=["conciliator", "gossip", "shared cells"],
)
def test_pointing_at_every_bubble_names_its_register_and_its_queue(tab, show, options):
    report = shmcons.simulate(seed=1, **options)
    show(report)
    heat, regions = report._page().heat, report.evidence.regions
    pending = unpacked(heat["pending"], "<i4", len(heat["times"]))
    for frame in heat["worst"]["frame"], len(pending) // 4, len(pending) // 2:
        tab.fill("#slider", str(frame))
        queues = Counter(
            register_name(regions, address) for address in pending[frame].tolist() if address >= 0
        )
        answers = tab.evaluate(POINT_AT_EACH_BUBBLE)
        names = [answer.partition(":")[0] for _, answer in answers]
        assert len(set(names)) == len(names) and max(queues[name] for name in names) == max(queues.values())
        for name, (label, answer) in zip(names, answers, strict=True):
            assert re.search(rf"a queue of {queues[name]}\b", answer) and queues[name]
            assert label in ("", str(queues[name]))
    tab.click("#worst")
    tab.locator(f".queue:text-is('{report.hot_spot}')").first.hover()  # and with a real pointer
    assert f"a queue of {report.hot_spot}" in tab.inner_text("#pointed")


class Crowd(shmcons.Algorithm):
    def __init__(self, procs, layout):
        self.grid = layout.add("GRID", 400, 401)

    def process(self, port, seat):
        port.load(self.grid[seat * 399 // 39, 0])
        for _ in range(3):
            port.load(self.grid[201, 203])


def test_a_shared_cell_names_its_hottest_register(tab, show):
    show(shmcons.simulate(protocol=Crowd, procs=40, schedule="lockstep", seed=1))
    press(tab, "End")
    box = tab.locator("canvas").bounding_box()
    place = {
        "clientX": box["x"] + box["width"] * 201.5 / 404,
        "clientY": box["y"] + box["height"] * 200.9 / 400,
    }
    tab.locator("canvas").evaluate("(canvas, place) => canvas.onpointermove(place)", place)
    said = r"GRID\[201]\[203]: a queue of 0. It is the hottest of \d+ registers in a cell with 120 accesses."
    assert re.fullmatch(said, tab.inner_text("#pointed"))


def test_a_list_that_is_cut_short_says_how_many_more_there_are(tab, show):
    show(shmcons.simulate(protocol=Crowd, procs=40, schedule="lockstep", seed=1))
    tab.fill("#slider", "0")
    assert (len(texts(tab, "#queues code")), texts(tab, "#queues .more")) == (12, ["and 28 more"])
    show(shmcons.simulate(protocol=Crowd, procs=8, seed=1))
    press(tab, "End")
    assert (len(registers(tab)), texts(tab, "#registers .more")) == (3, ["and 6 more"])


def test_the_room_goes_to_what_was_touched(tab, show):
    show(shmcons.simulate(protocol="gossip", procs=64, seed=1))
    press(tab, "End")
    painted = tab.evaluate("""() => [...maps.querySelectorAll(":not([hidden]) > canvas")].map((canvas) => {
        const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.filter((level, at) => at % 4 === 3 && level).length / (data.length / 4);
    })""")
    assert len(painted) == 4 and min(painted) > 0.8
    assert "only [0] accessed" in texts(tab, "figcaption")[0]


def test_the_first_play_starts_at_the_start(tab, show):
    show(shmcons.simulate(protocol="gossip", procs=16, seed=1))
    assert int(tab.input_value("#slider")) > 0
    assert tab.evaluate("() => (play.click(), slider.value)") == "0"


def test_a_replay_has_the_header_and_the_ticks_of_its_simulation(tab, show, tmp_path):
    report = shmcons.simulate(
        protocol="gossip", procs=12, machine="coherent", restart=1, seed=1, save=tmp_path / "run"
    )
    headers = []
    for shown in report, shmcons.replay(tmp_path / "run"):
        show(shown)
        press(tab, "End")
        assert tab.inner_text("#position") == f"{report.time:,} of {report.time:,} ticks"
        assert "restarted" in tab.inner_text("#key") and "killed" not in tab.inner_text("#key")
        headers.append(texts(tab, "h1, header p:not(:first-of-type)"))
    assert headers[0] == headers[1]
    assert all(each in " ".join(headers[1]) for each in ("Agreed on", "overlap", f"{report.misses:,} misses"))
