"""Mutants of the cell."""

WRONG = "linearizable"
PROTOCOL, RACE = "protocols/values/cell/protocol.py", "protocols/values/cell/race.py"

FENCES = {
    "cell-no-race-fence": ("cell", WRONG),
    "cell-no-done-fence": ("cell", WRONG),
}

TAG = "        port.store(buffer + _TAG, version + 1)"
BYTES = "        store_bytes(port, buffer + _BYTES, data)\n"

VARIANTS = {
    "cell-successor-redrafts": (
        "cell",
        WRONG,
        PROTOCOL,
        ("self.race.entered(port, seat) > version", "False"),
    ),
    "cell-successor-wins": ("cell", WRONG, PROTOCOL, (" and start == ENTERED", "")),
    "cell-forgets-the-winner": (
        "cell",
        WRONG,
        PROTOCOL,
        ("stamp % self.seats, version)\n        buffer =", "stamp % self.seats, 0)\n        buffer ="),
    ),
    "cell-one-buffer": ("cell", "damaged", PROTOCOL, ("2 * seat + version % 2", "2 * seat")),
    "cell-trusts-its-copy": ("cell", WRONG, PROTOCOL, ("port.load(buffer + _TAG) == version", "True")),
    "cell-tags-last": ("cell", WRONG, PROTOCOL, (TAG, ""), (BYTES, f"{BYTES}{TAG}\n")),
    "cell-never-widens": ("cell", WRONG, PROTOCOL, ("self.race.widen(port, seat)", "pass")),
    "cell-races-on": ("cell", WRONG, RACE, ("return OVERTAKEN", "continue")),
    "cell-decides-in-round-1": ("cell", WRONG, RACE, ("contested = round == 1", "contested = False")),
    "cell-never-wavers": ("cell-race", "does not back it", RACE, ("elif not wavering:", "elif False:")),
    "cell-decides-one-ahead": ("cell", WRONG, RACE, ("their_round > round - 2", "their_round > round - 1")),
}
