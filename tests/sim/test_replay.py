import os
from pathlib import Path

import pytest
from support import command, refusal

import shmcons
from shmcons.render.listing import log
from shmcons.traces.replay import Replay

STORED = Path(__file__).with_name("format_1.replay")  # never regenerate it: users hold such files
TEXT, SHOWN = STORED.read_text(), STORED.with_suffix(".txt").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [TEXT, "\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.rstrip(), TEXT.replace("\n", " \n\n")],
    ids=["as written", "byte order mark", "CRLF", "no last newline", "spaces and blank lines"],
)
def test_a_file_of_format_1_opens_whole(tmp_path, text):
    (tmp_path / "saved").write_bytes(text.encode())
    assert command("replay", tmp_path / "saved").stdout == SHOWN


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["sc", "tso"])
def test_the_saved_steps_explain_every_load(tmp_path, memory):
    report = shmcons.simulate(procs=3, seed=1, restart=1, memory=memory, save=tmp_path / "saved")
    words, buffers, steps, decisions = {}, [[], [], []], 0, {}
    for seat, kind, address, word, _, _ in Replay(tmp_path / "saved").recorded_steps():
        steps += kind in ("load", "store", "buffer")
        if kind == "load":
            assert word == dict(buffers[seat]).get(address, words.get(address, 0))
        elif kind == "buffer":
            buffers[seat].append((address, word))
        elif kind in ("store", "drain"):
            assert kind == "store" or buffers[seat].pop(0) == (address, word)
            words[address] = word
        elif kind == "decide":
            decisions[seat] = word
    assert (steps, decisions) == (report.work, dict(enumerate(report.decisions)))


def test_the_run_that_broke_a_protocol_is_saved(tmp_path):
    with pytest.raises(shmcons.ViolationError):
        shmcons.simulate([0, 1], protocol="protocols.faulty_protocols:Stubborn", save=tmp_path / "saved")
    shown = command("replay", tmp_path / "saved").stdout
    assert all(line in shown for line in ("store IN[1] <- 2", "decides 0", "decides 1"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a shmcons replay file"),
        ("\x00\x01", "not a shmcons replay file"),
        (TEXT[:-200], "cut short"),
        (TEXT.replace('"load",68,0', '"load",68,1'), "checksum"),
        (TEXT.replace('"FLAG"', '"FLAP"'), "checksum"),
        (TEXT.replace('"version": 1', '"version": 4'), "version 4"),
    ],
    ids=["empty", "foreign", "cut", "a step changed", "the header changed", "newer"],
)
def test_a_damaged_file_gets_one_line(tmp_path, text, cause):
    (tmp_path / "saved").write_text(text)
    assert cause in refusal("replay", tmp_path / "saved")


@pytest.mark.parametrize("start", [b"a log\n", b"", b'{"rows": [', b"$ shmcons-replay\n"])
def test_a_foreign_file_is_refused_before_the_rest_of_it_has_come(start):
    reader, writer = os.pipe()
    with open(reader, "rb"), open(writer, "wb", buffering=0) as pipe:
        pipe.write(start + bytes(10_000))
        with pytest.raises(ValueError, match="not a shmcons replay file"):
            shmcons.replay(f"/dev/fd/{reader}")


def test_a_missing_file_gets_one_line(tmp_path):
    assert "No such file" in refusal("replay", tmp_path / "saved")


@pytest.mark.parametrize("name", ["format_2_simulation", "format_2_lasso"])  # never regenerate these either
def test_a_file_of_format_2_opens_whole(tmp_path, name):
    stored = STORED.with_stem(name)
    listed = stored.with_suffix(".txt").read_text().replace("is done  ", "gets None")
    assert command("replay", stored).stdout == listed
    shmcons.replay(stored).save(tmp_path / "again")
    assert shmcons.replay(tmp_path / "again").steps == shmcons.replay(stored).steps


@pytest.mark.parametrize("name", ["format_2_c11", "format_3_race", "format_3_locks"])  # nor these
def test_a_file_with_notes_or_locks_opens_whole(tmp_path, name):
    stored = shmcons.replay(STORED.with_stem(name))
    assert "\n".join([*log(stored), ""]) == STORED.with_stem(name).with_suffix(".txt").read_text()
    stored.save(tmp_path / "again")
    again = shmcons.replay(tmp_path / "again")
    assert (again.steps, again.about) == (stored.steps, stored.about)


def test_a_note_of_format_2_leaves_its_meaning_and_names_a_step():
    (step,) = [step for step in shmcons.replay(STORED.with_stem("format_2_c11")) if step["note"]]
    assert (step["meaning"], step["note"]) == ("no node, count 2", "older: step 10's store")


def test_a_file_of_format_3_keeps_its_verdict_and_its_ticks():
    page = shmcons.replay(STORED.with_stem("format_3_locks"))._page()
    assert page.title == "Philosophers held: 3 of 3 processes returned"
    assert (page.heat["times"][-1], page.heat["unit"]) == ("303", "ticks")


def test_a_file_of_format_2_carries_its_source_lines_and_meanings():
    steps = shmcons.replay(STORED.with_stem("format_2_simulation")).steps
    store = next(step for step in steps if step["kind"] == "buffer")
    assert store["source"].startswith("port.store(") and store["meaning"].startswith("value ")
    assert {"invoke", "respond", "drain", "kill", "return"} <= {step["kind"] for step in steps}


ROWS = SHOWN.splitlines()[2:]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ("--seat 1", [row for row in ROWS if row[13] == "1"]),
        ("--seat 0-1", ROWS),
        ("--region CHOICE", [row for row in ROWS if "CHOICE[" in row]),
        ("--region FLAG,CHOICE --region VOTE", [row for row in ROWS if "CHOICE[" in row or "FLAG[" in row]),
        ("--step 2-3", ROWS[5:9]),
        ("--step -1", ROWS[:5]),
        ("--step 2-", ROWS[5:]),
        ("--step 2-3 --seat 1 --region FLAG", [ROWS[5], ROWS[7]]),
    ],
)
def test_filters_keep_just_their_rows(filters, wanted):
    assert wanted and command("replay", STORED, *filters.split()).stdout.splitlines()[2:] == wanted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        ("--seat 2", "seat"),
        ("--region FLA", "choose from VOTE"),
        ("--step x", "number"),
        ("--step 9-3", "9-3"),
    ],
)
def test_a_filter_that_can_match_nothing_is_refused(filters, cause):
    assert cause in refusal("replay", STORED, *filters.split())
