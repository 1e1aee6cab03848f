"""A search for the schedule that hurts a protocol most."""

from shmcons.lab.attack.search import attack as attack
