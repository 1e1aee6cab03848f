"""Each release of argparse is stricter about help, so CI also runs this on the newest Python."""

from importlib import import_module

import pytest

from shmcons.cli.main import COMMANDS, Parser
from shmcons.linux import has_command


@pytest.mark.parametrize("command", list(filter(has_command, COMMANDS)))
def test_every_command_can_list_its_options(command):
    if command == "odds":
        pytest.importorskip("scipy")  # which the short form of scripts/pythons leaves out
    parser = Parser(prog=command)
    import_module(f"shmcons.cli.{command}").configure(parser)
    assert command in parser.format_help().splitlines()[0]
