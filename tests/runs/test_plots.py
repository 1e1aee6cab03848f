import pytest

import shmcons
from shmcons import examples

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # as when matplotlib cannot lay a figure out


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_locks_timeline_shows_each_critical_section(tmp_path):
    report = shmcons.simulate(protocol=examples.Bakery, procs=3, seed=1)
    (line,) = report.plot(tmp_path / "run.png").subfigs[1].axes[0].lines
    entries = [[event["time"], event["seat"]] for event in report.events if event["kind"] == "enter"]
    assert line.get_xydata()[::3].tolist() == entries and len(entries) == 3


@pytest.mark.slow
def test_a_sweep_has_n_on_its_axis_and_shows_the_spread(tmp_path):
    found = shmcons.sweep(procs=[4, 12], protocol="lean", schedule="random", seeds=5, jobs=1)
    work = found.plot(tmp_path / "sweep.png").axes[0]
    assert [label.get_text() for label in work.get_xticklabels()] == ["4", "12"]
    assert work.lines[0].get_xydata().tolist() == [[row["procs"], row["work"]] for row in found.medians]
    band = {tuple(point) for point in work.collections[0].get_paths()[0].vertices}
    works = {procs: [row["work"] for row in found.rows if row["procs"] == procs] for procs in (4, 12)}
    assert band == {(procs, end(each)) for procs, each in works.items() for end in (min, max)}


@pytest.mark.slow
@pytest.mark.parametrize("text", ["paid $5 on order #1, not $6", r"$\nothing$", "_a $^$ " * 400], ids=len)
def test_users_text_is_never_mathematics(tmp_path, text):
    class Pay(shmcons.Algorithm):
        def __init__(self, procs, layout):
            self.balance = layout.add(text[:30], 1)

        def process(self, port, seat):
            port.store(self.balance[0], 1)
            raise AssertionError(text)

    with pytest.raises(shmcons.ViolationError) as caught:
        shmcons.simulate(protocol=Pay, procs=2)
    assert text[:27] in caught.value.report.plot(tmp_path / "run.png").texts[0].get_text()
