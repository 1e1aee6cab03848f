"""The checks of the cell."""

from shmcons.lab.checks.scenario import Check

CHECKS: tuple[Check, ...] = ()
