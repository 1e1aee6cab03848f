"""Finds a smallest set of source lines after which fences make an algorithm hold.

A counterexample survives any fences that are not on its own lines. So each gives a *need*: a set of lines,
one of which any cure must have. We try a smallest set that meets every need so far. If it holds, no smaller
one can. If it fails, we add fences for as long as it still fails, and what is left is a new and sharp need.
"""

import re
from itertools import combinations, count

from shmcons.algorithms.places import Place
from shmcons.checker.requests import ACCESSES
from shmcons.checker.source_lines import locate
from shmcons.checker.system import Capped, Limits, System
from shmcons.checker.verdict import INCOMPLETE, examine

_BRANCHES = re.compile(r"(if|elif|while|for|with|return)\b")

Lines = frozenset[Place]


class FenceSearch:
    """Raises Capped if one of its searches is incomplete."""

    def __init__(self, system: System, limits: Limits) -> None:
        self.system, self.limits = system, limits
        self._cures: list[Lines] = []
        self._suspects: dict[Lines, Lines] = {}
        self._ranks: dict[Place, tuple[bool, int, Place]] = {}

    def smallest(self) -> list[Place] | None:
        """None if no fences between lines will do."""
        needs: list[Lines] = []
        while (suspects := self._try(chosen := self._meet(needs))) is not None:
            if not (need := self._sharpen(chosen, suspects)):
                return None
            needs.append(need)
        return sorted(chosen)

    def _meet(self, needs: list[Lines]) -> Lines:
        lines = sorted(frozenset[Place]().union(*needs), key=self._ranks.__getitem__)
        choices = (frozenset(each) for size in count() for each in combinations(lines, size))
        return next(choice for choice in choices if all(choice & need for need in needs))

    def _sharpen(self, fenced: Lines, suspects: Lines) -> Lines:
        curing: set[Place] = set()
        while untried := suspects - fenced - curing:
            line = max(untried, key=self._ranks.__getitem__)
            if (others := self._try(fenced | {line})) is None:
                curing.add(line)
            else:
                fenced, suspects = fenced | {line}, others
        return suspects - fenced

    def _try(self, fenced: Lines) -> Lines | None:
        """The lines of a counterexample, or None if it holds with these fences."""
        if any(cure <= fenced for cure in self._cures):
            return None
        if fenced not in self._suspects:
            system = self.system._replace(fences=frozenset((line.file, line.line) for line in fenced))
            found = examine(system, self.limits)
            if found.verdict == INCOMPLETE:
                raise Capped(str(found.reason))
            if (trace := found.search.trace) is None:
                self._cures.append(fenced)
                return None
            suspects = set()
            for step, calls in zip(trace, locate(trace, found.search.system, self.limits.steps), strict=True):
                for depth, (line, is_a_statement) in enumerate(calls):
                    if is_a_statement and step.kind in ACCESSES:
                        suspects.add(line)
                        # It is easiest to put a fence after a plain statement, and clearest near the access.
                        self._ranks.setdefault(line, (bool(_BRANCHES.match(line.text)), depth, line))
            self._suspects[fenced] = frozenset(suspects)
        return self._suspects[fenced]
