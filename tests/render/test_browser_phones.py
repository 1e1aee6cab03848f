"""Both views at the sizes of phones, in a real browser."""

import pytest
from render.browsing import PHONES, in_sight, press, texts

import shmcons
from shmcons import examples

pytestmark = pytest.mark.slow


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
    assert in_sight(tab, ".row.now.culprit") and in_sight(tab, ".span")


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
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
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


@pytest.mark.parametrize(("width", "height"), PHONES)
def test_the_heat_map_fits_a_phone_and_answers_a_tap_in_sight(tab, show, width, height):
    tab.set_viewport_size({"width": width, "height": height})
    show(shmcons.simulate(procs=9, seed=1, kill=2, restart=2))
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert in_sight(tab, "#position, #key > span, #controls button")
    tab.locator("#window").evaluate("(menu) => menu.scrollIntoView({block: 'center'})")
    assert in_sight(tab, "#window")
    assert min(each.bounding_box()["height"] for each in tab.locator("button:visible, select").all()) >= 44
    assert tab.evaluate(
        "getComputedStyle(maps).overflowY === 'visible' && maps.scrollHeight <= maps.offsetHeight"
    )

    last = tab.locator(".map:visible").last
    last.evaluate("(map) => map.scrollIntoView({block: 'center'})")
    last.click()
    box = tab.locator("#pointed").bounding_box()
    assert "a queue of" in tab.inner_text("#pointed")
    assert 0 < box["y"] < box["y"] + box["height"] <= tab.locator("#controls").bounding_box()["y"] + 1


def test_the_page_stands_still_while_it_plays(tab, show):
    tab.set_viewport_size({"width": 390, "height": 720})
    show(shmcons.simulate(protocol="conciliator", procs=12, seed=1))
    tops = tab.evaluate("""() => {
        scrollTo(0, document.body.scrollHeight);
        first.click();
        const top = () => maps.getBoundingClientRect().top;
        return Array.from({length: slider.max}, () => (forward.click(), [top(), queues.children.length]));
    }""")
    assert len({top for top, _ in tops}) == 1 and len({listed for _, listed in tops}) > 1


def test_narrow_heads_say_who_was_killed(tab, show):
    tab.set_viewport_size({"width": 390, "height": 720})
    report = shmcons.simulate(protocol="lean", procs=4, kill=1, seed=1)
    show(report)
    press(tab, "End")
    said = ["killed" if attempt["fault"] else "done" for attempt in report.attempts]
    assert texts(tab, ".brief") == said and in_sight(tab, ".brief")
