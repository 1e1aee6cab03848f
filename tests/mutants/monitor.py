"""Mutants of the monitor's links and broadcast."""

OVERWRITTEN = "a message was overwritten"
LINKS, BROADCAST = "protocols/timeliness/links.py", "protocols/timeliness/broadcast.py"

FENCES = {
    "broadcast-no-join-fence": ("broadcast", OVERWRITTEN),
    "broadcast-no-reuse-fence": ("broadcast", OVERWRITTEN),
}

VARIANTS = {
    "broadcast-ignores-its-readers": ("broadcast", OVERWRITTEN, BROADCAST, (" or self._is_held(seat)", "")),
    "link-publishes-before-it-writes": (
        "links",
        "made up a beat",
        LINKS,
        ("store(entry + _KIND, kind)", "store(self._start + _TAIL, tail + 1)"),
    ),
    "link-reads-the-horizon-last": (
        "links",
        "vouched for a beat",
        LINKS,
        ("        return arrived, horizon", "        return arrived, load(self._start + _LAST)"),
    ),
    "link-never-advances": ("links", "doubled", LINKS, ("        if arrived:", "        if False:")),
}
