"""shmcons propose: one call of an agreement, for shell scripts."""

import argparse

from shmcons.cli.status import OK
from shmcons.cli.value_view import print_value, value_fields
from shmcons.handles.agreement.handle import TIMEOUT, propose_once
from shmcons.handles.agreement.plan import DEFAULTS, GOSSIP_FROM, wanted_settings
from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.render.text import print_json


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="any text that the callers share")
    add("value", metavar="VALUE", help="proposed as a string; put -- first if it begins with a dash")
    add("--slot", type=int, default=0, help="which of the name's decisions (default: 0)")
    add("--timeout", type=float, default=TIMEOUT, help="seconds to look for a seat (default: %(default)g)")
    add("--json", action="store_true", help="print the value, and whether this call won, as JSON")

    about = "Left out, each adopts the block's. A new block gets the value in brackets."
    add = parser.add_argument_group("settings", about).add_argument
    add("--procs", "-n", type=int, help=f"seats: the most calls in progress at once [{DEFAULTS['procs']}]")
    add("--slots", type=int, help=f"independent decisions [{DEFAULTS['slots']}]")
    add("--max-bytes", type=int, help=f"the largest value, in bytes [{DEFAULTS['max_bytes']}]")
    protocol = f"for contested calls [conciliator, or gossip from {GOSSIP_FROM} seats]"
    add("--protocol", type=_word, choices=BUILT_IN, help=protocol)


def execute(options: argparse.Namespace) -> int:
    wanted = wanted_settings(options.procs, options.slots, options.max_bytes, options.protocol)
    decision = propose_once(options.name, options.value, options.slot, wanted, options.timeout)
    if options.json:
        print_json({**value_fields(decision.value), "won": decision.won})
    else:
        print_value(decision.value)
    return OK


def _word(text: str) -> str:
    return text.strip().lower().replace("_", "-")
