"""Initial words and padding, in each driver but the checker."""

import numpy as np
import pytest

import shmcons
from shmcons.registers.layout import initial_words, register_name


class Prepared(shmcons.Algorithm):
    def __init__(self, procs, layout):
        self.flag = layout.add("FLAG", initial=True)
        self.slot = layout.add("SLOT", procs, padded=True, initial=[2**64 - 1, 7])
        self.grid = layout.add("GRID", 2, 2, initial=[[0, 1], [2, 3]], interleaved=True)

    def process(self, port, seat):
        found = port.load(self.flag[0]), port.load(self.slot[seat]), port.load(self.grid[1, seat])
        port.store(self.slot[seat], seat + 10)
        return found

    def holds(self, results):
        return results == ((1, 2**64 - 1, 2), (1, 7, 3))


@pytest.mark.parametrize("driver", [shmcons.simulate, shmcons.run])
def test_a_run_starts_from_the_initial_words_and_reports_no_padding(driver):
    report = driver(protocol=Prepared, procs=2)
    assert report.memory["SLOT"].tolist() == [10, 11]
    assert report.memory["GRID"].tolist() == [[0, 1], [2, 3]]
    assert report.accesses["SLOT"].tolist() == [2, 2]
    assert report.regions["SLOT"]["registers"] == 2


def test_each_run_of_a_warm_launcher_starts_afresh():
    found = shmcons.stress(protocol=Prepared, procs=2, runs=3, seed=1).to_dict()
    assert (found["runs"], found["violations"], found["hangs"]) == (3, 0, 0)


def test_a_replay_file_keeps_both(tmp_path):
    shmcons.simulate(protocol=Prepared, procs=2, schedule="solo", save=tmp_path / "run.replay")
    recording = shmcons.replay(tmp_path / "run.replay")
    assert [step["register"] for step in recording if step["kind"] == "store"] == ["SLOT[0]", "SLOT[1]"]
    assert [16, 7, None] in recording.about["initial"]


def test_a_gate_finds_a_padded_register():
    report = shmcons.simulate(protocol=Prepared, procs=2, schedule="trap@GRID[1][1]+trap@SLOT[1]")
    assert report.warning is None


def test_padding_gives_each_register_a_whole_line():
    layout = shmcons.Layout()
    before, padded, after = layout.add("A", 3), layout.add("B", 2, 2, padded=True), layout.add("C")
    assert (list(before), list(padded), list(after)) == ([0, 1, 2], [8, 16, 24, 32], [40])
    names = [register_name(layout.regions, address) for address in (padded[1, 0], 5, 17)]
    assert names == ["B[1][0]", "A+5", "B+9"]


@pytest.mark.parametrize("initial", [[0, 1, 2, 3], range(4), [(0, 1), (2, 3)], np.arange(4).reshape(2, 2)])
def test_initial_words_may_be_flat_or_nested(initial):
    assert list(initial_words([shmcons.Layout().add("X", 2, 2, initial=initial)])) == [(1, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize("initial", [-1, 2**64, 0.5, None, "12", [1, 2], [[1], [2, 3, 4]], {1, 2, 3, 4}])
def test_other_initial_words_are_refused(initial):
    with pytest.raises((TypeError, ValueError), match=r"initial.*X"):
        shmcons.Layout().add("X", 2, 2, initial=initial)


@pytest.mark.parametrize(
    ("rounds", "step", "words"), [(3, 8, 48), (8, 8, 48), (10, 10, 60), (17, 9, 108), (20, 10, 120)]
)
def test_an_interleaved_line_holds_no_two_cells_of_a_round(rounds, step, words):
    layout = shmcons.Layout()
    layout.add("A")
    region = layout.add("B", rounds, 3, 2, interleaved=True)
    assert [region[turn, 0, 1] for turn in range(3)] == [8 + step, 9 + step, 10 + step]
    assert (region.start, region.stop, len(set(region))) == (8, 8 + words, 6 * rounds)
    lines = set()
    for (i, j, k), address in zip(np.ndindex(region.shape), region, strict=True):
        assert (region[i, j, k], register_name(layout.regions, address)) == (address, f"B[{i}][{j}][{k}]")
        lines.add((i, address // 8))
    assert len(lines) == 6 * rounds
    for address in set(range(8, region.stop)) - set(region):
        assert register_name(layout.regions, address) == f"B+{address - 8}"
