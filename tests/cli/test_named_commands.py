import json
import os
import pty
import secrets
import subprocess
from functools import partial
from pathlib import Path

import pytest
from handles.agreement_support import (
    close_shortcut,
    file_of,
    fresh_name,
    fresh_names,
    python,
    stopped_in_seat,
)
from support import COMMAND, command, eventually, refusal

from shmcons import Agreement, Cell, Consensus, Monitor, decide
from shmcons.cli.main import main

name = pytest.fixture(fresh_name)
names = pytest.fixture(fresh_names)

MARKUP = "[bold red]x[/] :smile: \x1b[2J\x1b]0;title\x07\x9b\u202e"
SPELLED = r"[bold red]x[/] :smile: \x1b[2J\x1b]0;title\x07\x9b\u202e"


@pytest.fixture
def shmcons(capsys):
    """Runs a command in this process, and gives its output, or its one complaint."""

    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        out, err = capsys.readouterr()
        if status:
            assert (out, len(err.splitlines())) == ("", 1)
            return err
        return json.loads(out) if "--json" in arguments else out

    return run


def on_terminal(*arguments):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "COLUMNS": "400", "TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):  # how a terminal ends
            while True:
                shown += os.read(screen, 1 << 16)
    os.close(screen)
    assert process.returncode == 0
    return shown.decode()


@pytest.mark.slow
def test_48_separate_commands_print_one_value_and_so_does_a_later_one(name):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    commands = [
        subprocess.Popen([*COMMAND, "propose", name, f"value {index}", "--json"], **pipes)
        for index in range(48)
    ]
    outputs = [process.communicate() for process in commands]
    assert {(process.returncode, err) for process, (_, err) in zip(commands, outputs, strict=True)} == {
        (0, "")
    }
    answers = [json.loads(out) for out, _ in outputs]
    (winner,) = [index for index, answer in enumerate(answers) if answer["won"]]
    assert {answer["value"] for answer in answers} == {f"value {winner}"}
    assert command("propose", name, "late").stdout == f"value {winner}\n"


@pytest.mark.parametrize("value", ["8080", "007", "true", "", " a  b ", "-5", "-x y", "a\nb", '"q"', MARKUP])
def test_a_value_stays_the_text_that_was_typed(shmcons, name, value):
    assert shmcons("propose", name, value) == shmcons("peek", name) == f"{value}\n"
    assert decide(name, 0) == value


def test_a_value_may_look_like_a_flag_after_two_dashes(shmcons, name):
    assert shmcons("propose", "--", name, "--help") == "--help\n"


def test_bytes_that_are_not_text_pass_through(name):
    done = subprocess.run([*COMMAND, "propose", name, b"caf\xe9"], capture_output=True)
    assert (done.stdout, done.stderr) == (b"caf\xe9\n", b"")


@pytest.mark.parametrize(
    ("value", "text", "fields"),
    [
        (8080, "8080", {"value": 8080}),
        (None, "null", {"value": None}),
        ({"é": [1.5]}, '{"é": [1.5]}', {"value": {"é": [1.5]}}),
        (b"raw", "raw", {"value": "cmF3", "encoding": "base64"}),
    ],
)
def test_values_from_python(shmcons, name, value, text, fields):
    decide(name, value)
    assert shmcons("peek", name) == f"{text}\n"
    assert shmcons("peek", name, "--json") == fields
    assert shmcons("propose", name, "late", "--json") == {**fields, "won": False}
    assert shmcons("inspect", name, "--json")["decisions"] == [{"slot": 0, "seat": 0, **fields}]


def test_settings_and_slots(shmcons, name):
    settings = ["-n", 3, "--slots", 2, "--max-bytes", 4, "--protocol", "Aspnes_Herlihy"]
    assert (
        shmcons("propose", name, "one", "--slot", 1, *settings)
        == shmcons("peek", name, "--slot", 1)
        == "one\n"
    )
    assert "no decision yet" in shmcons("peek", name, status=3)
    assert "procs=3, not procs=4" in shmcons("propose", name, "x", "--procs", 4, status=2)
    assert "max_bytes is 4" in shmcons("propose", name, "12345", status=2)
    for arguments in ["propose", name, "x"], ["peek", name], ["inspect", name]:
        assert "slot must be from 0 to 1" in shmcons(*arguments, "--slot", 2, status=2)


@pytest.mark.slow
def test_looking_and_refused_proposals_create_nothing(shmcons, name):
    for looker in "peek", "inspect", "rm":
        assert "no block named" in shmcons(looker, name, status=2)
    assert "slot" in shmcons("propose", name, "x", "--slot", 1, status=2)
    assert "timeout" in shmcons("propose", name, "x", "--timeout", "nan", status=2)
    assert "VALUE" in shmcons("propose", name, status=2)
    assert "empty" in refusal("propose", "", "x")
    assert not file_of(name).exists()


def test_a_held_seat_shows_and_times_a_caller_out(shmcons, name):
    with stopped_in_seat(partial(decide, name, "stopped", procs=1)):
        assert "stayed held" in shmcons("propose", name, "x", "--timeout", 0, status=3)
        assert shmcons("inspect", name, "--json")["held_seats"] == [0]
        assert "undecided" in shmcons("inspect", name)
    assert shmcons("inspect", name, "--json")["held_seats"] == []


def test_inspect_shows_the_header_and_progress_and_changes_nothing(shmcons, name):
    Agreement(name, procs=4, protocol="aumann-bender").close()
    close_shortcut(name)
    decide(name, "x")
    before = file_of(name).read_bytes()
    found, screen = shmcons("inspect", name, "--json"), shmcons("inspect", name)
    assert (found["name"], found["version"], found["bytes"]) == (name, 1, len(before))
    written = {(row["instance"], row["stage"]): row["written"] for row in found["progress"]}
    assert [written[None, stage] for stage in ("published", "contested", "decided")] == [1, 1, 1]
    assert [(written[place, "exit"], written[place, "race"]) for place in (0, 1)] in [
        [(1, 0), (1, 0)],
        [(1, 0), (0, 1)],  # an instance may fall back, rarely
        [(0, 1), (1, 0)],
    ]
    assert all(text in screen for text in (found["id"], found["path"], 'decided "x"', "held seats", "exit"))
    assert file_of(name).read_bytes() == before


def test_ls_inspect_and_rm_know_agreements_and_monitors(shmcons, names):
    decide(names("a"), "x")
    Agreement(names("b"), slots=3, procs=2).propose(1, slot=2)
    with Monitor(names("c"), 4) as monitor:
        eventually(lambda: shmcons("inspect", names("c"), "--json")["leader"] == monitor.seat)
        assert "monitor, leader" in shmcons("inspect", names("c"))
        rows = [row for row in shmcons("ls").splitlines() if row.startswith(names())]
        assert [row.split()[2:5] for row in rows] == [
            ["agreement", "64", "0"],
            ["agreement", "2", "0"],
            ["monitor", "4", "1"],
        ]
        assert rows[0].endswith(" decided")
        assert rows[1].endswith("1 of 3 slots decided")
        assert "kind='monitor'" in shmcons("peek", names("c"), status=2)
        assert shmcons("rm", names("a"), names("c")) == ""
    listed = [block["name"] for block in shmcons("ls", "--json")["blocks"]]
    assert [each for each in listed if each.startswith(names())] == [names("b")]


def test_a_cells_value_shows_in_inspect_and_not_in_ls(shmcons, name):
    with Cell(name, default=b"a secret"):
        (row,) = [row for row in shmcons("ls").splitlines() if row.startswith(name)]
        assert row.split()[2] == "cell" and row.endswith("version 0")
        assert "b'a secret'" in shmcons("inspect", name)
        assert shmcons("inspect", name, "--json")["encoding"] == "base64"


def test_rm_warns_while_members_are_alive(name, capsys):
    with Monitor(name, 4, seat=2):
        assert main(["rm", name]) == 0
    assert "warning: live processes hold seats 2 of" in capsys.readouterr().err
    Monitor(name, 4).close()
    assert (main(["rm", name]), capsys.readouterr().err) == (0, "")


def test_inspect_summarises_many_slots_and_shows_the_one_asked_for(shmcons, name):
    with Agreement(name, procs=1, slots=1000, max_bytes=16) as agreement:
        for slot in range(1000):
            agreement.propose(f"value {slot}", slot)
    screen = shmcons("inspect", name, "--slot", 777)
    assert "1,000 of 1,000 slots decided" in screen and "and 979 more" in screen
    assert screen.count('"value ') == 21 and '"value 777"' in screen
    assert len(shmcons("inspect", name, "--json")["decisions"]) == 1000


def test_an_owned_block_that_was_left_behind_shows_and_can_be_removed(shmcons):
    with Consensus(2) as consensus:
        whole = Path(consensus._block.path)
        unfilled = whole.with_name(f"shmcons_{secrets.token_hex(8)}")
        unfilled.touch(0o600)
        try:
            found = shmcons("ls", "--json")
            assert (whole.name, "consensus") in [(block["name"], block["kind"]) for block in found["blocks"]]
            assert any(unfilled.name in problem for problem in found["problems"])
            assert "consensus, goes when its creator ends" in shmcons("inspect", whole.name)
            shmcons("rm", whole.name, unfilled.name)
            assert not whole.exists() and not unfilled.exists()
        finally:
            unfilled.unlink(missing_ok=True)


def test_rm_goes_on_past_a_missing_name(shmcons, names):
    decide(names("there"), 1)
    assert "no block named" in shmcons("rm", names("missing"), names("there"), status=2)
    assert not file_of(names("there")).exists()
    assert shmcons("rm", "-f", names("missing")) == ""


def test_a_damaged_block_is_reported_and_left(shmcons, names):
    for suffix in "good", "cut", "scribbled":
        decide(names(suffix), "value", procs=1)
    os.truncate(file_of(names("cut")), 100)
    scribbled = file_of(names("scribbled"))
    scribbled.write_bytes(scribbled.read_bytes().replace(b"svalue", b"jvalue"))
    found = shmcons("ls", "--json")
    assert names("good") in [block["name"] for block in found["blocks"]]
    for suffix in "cut", "scribbled":
        assert any(str(file_of(names(suffix))) in problem for problem in found["problems"])
    assert "truncated" in shmcons("rm", "-f", names("cut"), status=2)
    assert file_of(names("cut")).stat().st_size == 100


@pytest.mark.slow
def test_names_and_values_stay_text(shmcons, names):
    name = names(MARKUP)
    decide(name, MARKUP)
    for screen in shmcons("ls"), shmcons("inspect", name), on_terminal("ls"), on_terminal("inspect", name):
        assert SPELLED in screen
        assert ('decided "[bold red]x[/] :smile: ' in screen) == ("held seats" in screen)
        assert not any(code in screen for code in ("\x1b[2J", "\x1b]", "\x07", "\x9b", "\u202e"))
    assert on_terminal("peek", name).strip() == SPELLED
    assert SPELLED in shmcons("peek", names(MARKUP + "?"), status=2)


def test_propose_and_peek_import_neither_numpy_nor_rich(name):
    source = """if True:
        import sys
        from shmcons.cli.main import main
        main(["propose", sys.argv[1], "x"]), main(["peek", sys.argv[1]]), main(["rm", sys.argv[1]])
        print({"numpy", "rich"} & set(sys.modules))
    """
    assert python(source, name) == "x\nx\nset()\n"
