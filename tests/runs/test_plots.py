import pytest

import shmcons
from shmcons import examples

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # as when matplotlib cannot lay a figure out


def test_a_square_region_is_a_grid_under_its_algorithms_verdict(tmp_path):
    report = shmcons.simulate(protocol=examples.MoirAnderson, procs=64, seed=1)
    figure = report.plot(tmp_path / "run.png")
    heat, timeline = figure.subfigs
    last = heat.axes[0]
    assert (last.images[0].get_array() == report.accesses["LAST"]).all()
    assert (last.get_aspect(), last.get_xlim(), last.get_ylim()) == (1, (-0.5, 63.5), (63.5, -0.5))
    assert len(last.get_xticks()) > 2 and len(last.get_yticks()) > 2
    assert figure.texts[0].get_text().startswith("MoirAnderson held: 64 of 64")
    assert [text.get_text() for text in timeline.axes[0].get_legend().get_texts()] == ["splitters"]


def test_a_locks_timeline_shows_each_critical_section(tmp_path):
    report = shmcons.simulate(protocol=examples.Bakery, procs=3, seed=1)
    (line,) = report.plot(tmp_path / "run.png").subfigs[1].axes[0].lines
    entries = [[event["time"], event["seat"]] for event in report.events if event["kind"] == "enter"]
    assert line.get_xydata()[::3].tolist() == entries and len(entries) == 3


def test_a_sweep_has_n_on_its_axis_and_shows_the_spread(tmp_path):
    found = shmcons.sweep(procs=[4, 12], protocol="lean", schedule="random", seeds=5, jobs=1)
    work = found.plot(tmp_path / "sweep.png").axes[0]
    assert [label.get_text() for label in work.get_xticklabels()] == ["4", "12"]
    assert work.lines[0].get_xydata().tolist() == [[row["procs"], row["work"]] for row in found.medians]
    band = {tuple(point) for point in work.collections[0].get_paths()[0].vertices}
    works = {procs: [row["work"] for row in found.rows if row["procs"] == procs] for procs in (4, 12)}
    assert band == {(procs, end(each)) for procs, each in works.items() for end in (min, max)}
