import pytest
from support import command, command_json, refusal

from shmcons.harnesses.catalogue import CHECKS, PARTS

PROTOCOLS = """
class Base:
    def __init__(self, procs, layout):
        self.at = layout.add("[red]X\\x1b", procs).start

class Selfish(Base):
    def propose(self, port, bit, seat):
        port.store(self.at + seat, 1)
        return bit

class Constant(Base):
    def propose(self, port, bit, seat):
        return 1

class Follower(Base):
    def propose(self, port, bit, seat):
        if seat == 0:
            port.store(self.at, bit + 1)
            port.fence()
        while not (word := port.load(self.at)):
            pass
        return word - 1

class Timid(Base):
    def propose(self, port, bit, seat):
        import shmcons
        raise shmcons.IncompleteError("no")

class Clumsy(Base):
    def propose(self, port, bit, seat):
        return port.load(self.at + 99)

class Vague(Base):
    def propose(self, port, bit, seat):
        return "maybe"
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "mine.py").write_text(PROTOCOLS)
    return tmp_path


def own(home, name, *arguments, status):
    return command_json("check", "--protocol", f"mine:{name}", *arguments, status=status, cwd=home)["checks"]


@pytest.mark.slow
def test_the_quick_check_holds_for_every_part_under_both_memory_models():
    found = command_json("check", "--quick")
    assert found["verdict"] == "holds"
    assert {(each["part"], each["memory"]) for each in found["checks"]} == {
        (part, memory) for part in PARTS for memory in ("sc", "tso")
    }
    assert all(each["sometimes"] and all(each["sometimes"].values()) for each in found["checks"])


def test_the_full_list_has_every_part_for_3_processes_and_another_number():
    for part in PARTS:
        assert {check.procs for check in CHECKS if check.part == part} > {3}


@pytest.mark.slow
def test_the_verdict_comes_first_and_then_a_row_for_each_search():
    done = command("check", "--protocol", "aspnes-herlihy", "--procs", 2)
    verdict, _, headings, *rows, _, checked = done.stdout.splitlines()
    assert (done.returncode, done.stderr) == (0, "")
    assert verdict.startswith("Holds for 2 processes")
    assert "(27,428 states" in verdict  # pinned, so that a shrunken search shows
    assert headings.split()[-3:] == ["states", "seconds", "verdict"]
    assert checked == "Checked: the protocol's own properties, no deadlock, no exception."
    assert [row.split()[-4] for row in rows] == ["sc", "tso"] * 2


@pytest.mark.slow
def test_a_cap_is_not_a_pass():
    done = command("check", "race", "--quick", "--max-states", 100)
    assert done.returncode == 3
    assert "Incomplete because there are more than 100 states; max_states" in done.stdout


@pytest.mark.slow
def test_a_protocol_that_waits_holds_until_its_leader_is_killed(home):
    assert [each["verdict"] for each in own(home, "Follower", "--quick", status=0)] == ["holds"] * 2
    assert own(home, "Follower", "--kills", 1, status=1)[-1]["broken"] == "deadlock"


@pytest.mark.slow
def test_a_protocol_that_never_decides_is_not_a_pass(home):
    assert own(home, "Timid", status=3)[0]["reason"] == "every run is cut off at a bound"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("Selfish", "agreement is broken"),
        ("Constant", "validity is broken: nobody proposed 1"),
        ("Vague", "'maybe', which is not a bit"),
    ],
)
@pytest.mark.slow
def test_the_first_violation_ends_the_check(home, name, reason):
    (search,) = own(home, name, status=1)
    assert reason in search["reason"]


@pytest.mark.slow
def test_a_bad_address_is_a_misuse_and_no_violation(home):
    assert "an address must be from 0 to 1, not 99" in refusal("check", "--protocol", "mine:Clumsy", cwd=home)


@pytest.mark.slow
def test_a_restart_can_be_the_cause(home):
    trace = own(home, "Follower", "--restarts", 1, "--max-steps", 20, status=1)[-1]["trace"]
    assert [step["value"] for step in trace if (step["seat"], step["kind"]) == (0, "start")] == [
        "proposes 0",
        "proposes 1",
    ]


@pytest.mark.slow
def test_a_registers_name_stays_text(home):
    assert r"stores [red]X\x1b[1] = 1" in command("check", "--protocol", "mine:Selfish", cwd=home).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["races"], "there is no part 'races'"),
        (["race", "--protocol", "lean"], "not both"),
        (["--protocol", "paxos"], "no built-in protocol 'paxos'"),
        (["--protocol", "mine:Missing"], "cannot load mine:Missing"),
        (["--protocol", "mine:Base"], "propose(port, bit, seat)"),
        (["--protocol", "mine:Selfish", "--procs", 0], "procs must be from 1"),
        (["--protocol", "mine:Selfish", "--restarts", -1], "restarts must be from 0 to 1000"),
        (["--procs", 5], "no such check has 5"),
        (["--restarts", 1], "only for your own protocol"),
        (["--memory", "arm"], "invalid choice"),
        (["--max-states", 0], "max_states must be at least 1"),
    ],
)
@pytest.mark.slow
def test_bad_input_gets_one_line(home, arguments, cause):
    assert cause in refusal("check", *arguments, cwd=home)
