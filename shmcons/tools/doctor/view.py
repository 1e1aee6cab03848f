"""The doctor's findings on the screen."""

from typing import Any

from shmcons import linux
from shmcons.render.terminal import say, table


def verdict(found: dict[str, Any]) -> str:
    if found["sound"] is False:
        return "UNSOUND: this machine reordered or tore accesses that the protocols rely on"
    if found["cpus"] == 1:
        return "On one core the memory tests show nothing, since no two processes ever run at once"
    if found["sound"] is None:
        return (
            "A memory test completed no trial, so it shows nothing; try again when the machine is less busy"
        )
    if not found["store_buffering"]["unfenced"]:
        return "No fault was seen, but no reordering without the fence either, so the test shows little"
    return "Sound: stores are reordered without the fence, and never with it"


def show(found: dict[str, Any]) -> None:
    say(verdict(found), "bold red" if found["sound"] is False else "bold")
    say("{engine} engine, {machine}, Python {python}, usable CPUs: {cpus}".format_map(found))
    buffering, messages, limits = found["store_buffering"], found["message_passing"], found["limits"]
    tests = [
        ("both loads saw the old value, no fence", buffering["trials"], buffering["unfenced"], "yes"),
        ("both loads saw the old value, fenced", buffering["trials"], buffering["fenced"], "no"),
        ("a flag came before its data", messages["trials"], messages["reordered"], "no"),
        ("a word was torn", messages["trials"], found["torn"], "no"),
    ]
    table(("test", "trials", "seen", "allowed"), tests)
    rows = [
        ("free for blocks (MiB)", limits["shm_bytes"] and limits["shm_bytes"] >> 20),
        ("free memory (MiB)", limits["memory_bytes"] >> 20),
        ("free addresses (MiB)", limits["address_bytes"] and limits["address_bytes"] >> 20),
        ("further processes", limits["processes"]),
        ("descriptors (ulimit -n)", limits["descriptors"]),
    ]
    if not linux.IS_LINUX:  # there we cannot tell whether the others have a limit
        rows = [(name, value) for name, value in rows if value is not None]
    table(("limit", "value"), [(name, "no limit" if value is None else value) for name, value in rows])
    say()
    if not linux.IS_LINUX:
        say("Named blocks and seats need Linux.")
    elif not found["handles_problem"]:
        say("Named blocks and seats work.")
    if found["logout_warning"]:
        say(f"Warning: {found['logout_warning']}.", "bold")
    if found["room_for"]:
        say(f"There is room for a run of {found['room_for']:,} processes.")
