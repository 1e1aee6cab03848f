"""Mutants of the protocols on a bit."""

AGREEMENT, VALIDITY = "agreement is broken", "validity is broken"
TWO_TAGS, WITNESSES, UNSEEN = "write-once register", "witnesses for both", "a later peek finds"
TREE = "protocols/binary/gossip/quorum_tree.py"
LEAF, BIT_BY_BIT = "protocols/binary/gossip/leaf.py", "protocols/binary/gossip/bit_by_bit.py"
MATCHES, NOTICES, TOURNAMENT = (
    f"protocols/binary/tournament/{name}.py" for name in ("matches", "notices", "protocol")
)
CHAMPIONS = "two champions"

FENCES = {
    "write-once-no-first-fence": ("write-once", TWO_TAGS),
    "write-once-no-second-fence": ("write-once", TWO_TAGS),
    "exit-no-fence": ("hand-over", AGREEMENT),
    "alternate-no-fence": ("hand-over", AGREEMENT),
    "race-no-fence": ("race", AGREEMENT),
    "coin-no-fence": ("coin", "votes were cast"),
    "adopt-commit-no-flag-fence": ("leaf", AGREEMENT),
    "adopt-commit-no-proposal-fence": ("leaf", AGREEMENT),
    "leaf-no-mark-fence": ("leaf", AGREEMENT),
    "leaf-no-proposal-fence": ("leaf", AGREEMENT),
    "leaf-no-conflict-fence": ("leaf", AGREEMENT),
    "match-no-fence": ("match", CHAMPIONS),
    "notice-no-first-fence": ("notice", AGREEMENT),
    "notice-no-contested-fence": ("notice", AGREEMENT),
    "lean-no-fence": ("lean", AGREEMENT),
    "decided-no-fence": ("decided", UNSEEN),
}

VARIANTS = {
    "erase-first-word-first": (
        "hand-over",
        AGREEMENT,
        "protocols/binary/aumann_bender/write_once.py",
        ("port.store(first + 2, ERASED)", "port.store(first + 0, ERASED)"),
        ("port.store(first, ERASED)", "port.store(first + 2, ERASED)"),
    ),
    "erase-to-empty": (
        "hand-over",
        AGREEMENT,
        "protocols/binary/aumann_bender/write_once.py",
        ("ERASED = 1", "ERASED = EMPTY"),
    ),
    "erase-skips-garbage": (
        "hand-over",
        AGREEMENT,
        "protocols/binary/aumann_bender/alternate.py",
        (
            "self.exit_stage.outputs.erase(port, index)",
            "outputs = self.exit_stage.outputs\n"
            "            if outputs.read(port, index) or port.load(outputs.start + 3 * index) == EMPTY:\n"
            "                outputs.erase(port, index)",
        ),
    ),
    "exit-rereads-only-the-third-word": (
        "hand-over",
        AGREEMENT,
        "protocols/binary/aumann_bender/exit_stage.py",
        ("self.outputs.read(port, index) == tag", "port.load(self.outputs.start + 3 * index + 2) == tag"),
    ),
    "exit-without-a-second-read": (
        "hand-over",
        AGREEMENT,
        "protocols/binary/aumann_bender/exit_stage.py",
        ("self.outputs.read(port, index) == tag", "True"),
    ),
    "alternate-decides-a-candidate": (
        "hand-over",
        AGREEMENT,
        "protocols/binary/aumann_bender/alternate.py",
        (
            "return self.race.decide(port, self.starting_bit(port, bit), seat)",
            "found = self.starting_bit(port, None)\n"
            "        return self.race.decide(port, bit, seat) if found is None else found",
        ),
    ),
    "half-is-a-witness": (
        "witness",
        WITNESSES,
        "protocols/binary/aumann_bender/exit_stage.py",
        ("<= self.inputs:", "< self.inputs:"),
    ),
    "witness-against-the-width": (
        "witness",
        WITNESSES,
        "protocols/binary/aumann_bender/exit_stage.py",
        ("<= self.inputs:", "<= self.outputs.count:"),
    ),
    "inputs-are-plain-words": (
        "witness",
        WITNESSES,
        "protocols/binary/aumann_bender/counting.py",
        (
            "self.inputs.write(port, cell, 2 * (vote - ZERO) - 1, seat)",
            "port.store(self.inputs.start + 3 * cell + 2, (BIAS + 2 * (vote - ZERO) - 1) << 12)",
        ),
    ),
    "butterfly-uses-a-digit-twice": (
        "witness",
        WITNESSES,
        "protocols/binary/aumann_bender/butterfly.py",
        ("math.prod(padded[:level])", "1"),
    ),
    "votes-count-empty-cells": (
        "votes",
        VALIDITY,
        "protocols/binary/aumann_bender/convergence.py",
        ("(1 + coin) * filled", "(1 + coin) * self.sample"),
    ),
    "votes-from-an-empty-sample": (
        "votes",
        VALIDITY,
        "protocols/binary/aumann_bender/convergence.py",
        ("if filled == 0", "if False"),
    ),
    "counting-copies-an-empty-vote": (
        "votes",
        VALIDITY,
        "protocols/binary/aumann_bender/counting.py",
        ("if vote != EMPTY", "if True"),
    ),
    "race-with-a-lead-of-one": (
        "race",
        AGREEMENT,
        "protocols/binary/race.py",
        ("> round - 2", "> round - 1"),
    ),
    "race-without-withdrawing": (
        "race",
        AGREEMENT,
        "protocols/binary/race.py",
        ("elif preference != EMPTY", "elif False"),
    ),
    "race-successor-starts-afresh": (
        "race",
        AGREEMENT,
        "protocols/binary/race.py",
        ("if port.load(self.rounds + seat) == EMPTY", "if True"),
    ),
    "conciliator-hands-over-its-input": (
        "conciliator",
        AGREEMENT,
        "protocols/binary/conciliator.py",
        ("        for round in range", "        own = bit\n        for round in range"),
        ("backup.decide(port, bit, seat)", "backup.decide(port, own, seat)"),
    ),
    "a-smaller-quorum": ("quorum", AGREEMENT, TREE, ("2 * self.arity // 3 + 1", "2 * self.arity // 3")),
    "a-child-counted-twice": ("quorum", AGREEMENT, TREE, ("tally |= one << child", "pass")),
    "commit-on-a-majority": (
        "quorum",
        AGREEMENT,
        TREE,
        ("tally >> LEAD & COUNT == self.quorum and ", ""),
    ),
    "commit-on-adoptions": (
        "quorum",
        AGREEMENT,
        TREE,
        (" and tally >> COMMITS & COUNT == self.quorum", ""),
    ),
    "a-node-keeps-its-first-verdict": (
        "quorum",
        AGREEMENT,
        TREE,
        ("if tally >> LEAD & COUNT == 0:", "if tally >> HEARD & COUNT == 1 or tally >> LEAD & COUNT == 0:"),
        ("else tally - (one << LEAD)", "else tally"),
    ),
    "all-values-take-one-order": ("leaf", AGREEMENT, LEAF, ("digits % left", "0")),
    "too-few-marks": ("leaf", AGREEMENT, LEAF, ("orders < values", "orders + 1 < values")),
    "a-loser-keeps-its-value": ("leaf", AGREEMENT, LEAF, ("if proposed == EMPTY", "if True")),
    "bit-by-bit-keeps-its-high-bits": (
        "gossip",
        VALIDITY,
        BIT_BY_BIT,
        ("self.find_entered(port, value ^ 1 << self.place)", "value ^ 1 << self.place"),
    ),
    "bit-by-bit-forgets-the-low-bits": (
        "gossip",
        "ENTERED",
        BIT_BY_BIT,
        ("value = pattern % stride", "value = pattern & 1 << self.place"),
    ),
    "a-rumour-from-an-empty-sample": (
        "gossip",
        VALIDITY,
        "protocols/binary/gossip/rumours.py",
        ("                return level - 1", "                rumour = 2"),
    ),
    "gossip-hands-over-its-input": (
        "gossip",
        AGREEMENT,
        "protocols/binary/gossip/protocol.py",
        ("        for round in range", "        own = value\n        for round in range"),
        ("race.decide(port, value, seat)", "race.decide(port, own, seat)"),
    ),
    "a-successor-plays-again": ("match", CHAMPIONS, MATCHES, ("return REPLAYED", "pass")),
    "a-successor-takes-up-the-wait": ("match", CHAMPIONS, MATCHES, ("return REPLAYED", "return UNSETTLED")),
    "finalists-start-at-one-end": (
        "notice",
        AGREEMENT,
        NOTICES,
        ("group if side == 0 else self.groups - 1 - group", "group"),
    ),
    "clear-despite-a-contest": ("notice", AGREEMENT, NOTICES, ("return False", "break")),
    "one-mark-is-a-decision": (
        "notice",
        AGREEMENT,
        NOTICES,
        ("== EMPTY or port.load", "== EMPTY and port.load"),
    ),
    "giving-up-ignores-the-champion": (
        "tournament",
        AGREEMENT,
        TOURNAMENT,
        ("self.notices.contest(port, value, seat)", "value"),
    ),
    "the-runner-up-decides-at-once": (
        "tournament",
        AGREEMENT,
        TOURNAMENT,
        ("if place >> 1 != FINAL:", "if True:"),
    ),
    "lean-decides-a-round-early": (
        "lean",
        AGREEMENT,
        "protocols/binary/lean.py",
        ("marks - 2 + 1 - bit", "marks + 1 - bit"),
    ),
}
