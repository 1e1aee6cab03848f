"""Mutants of the reduction from values to bits."""

AGREEMENT, UNSEEN = "agreement is broken", "a later peek finds"

FENCES = {
    "reduction-no-decided-fence": ("reduction", UNSEEN),
    "reduction-no-latest-fence": ("reduction", AGREEMENT),
    "reduction-no-door-fence": ("reduction", AGREEMENT),
    "reduction-no-first-fence": ("reduction", AGREEMENT),
    "reduction-no-contested-fence": ("reduction", AGREEMENT),
}

VARIANTS = {
    "reduction-successor-republishes": (
        "reduction",
        AGREEMENT,
        "protocols/values/reduction.py",
        (
            "if self.has_published(port, seat, slot):\n            return False",
            "if False:\n            return False",
        ),
    ),
    "reduction-successor-wins": (
        "reduction",
        "won",
        "protocols/values/reduction.py",
        ("published_here and winner", "winner"),
    ),
    "reduction-ignores-the-shortcut": (
        "reduction",
        AGREEMENT,
        "protocols/values/reduction.py",
        ("if first == EMPTY", "if True"),
    ),
}
