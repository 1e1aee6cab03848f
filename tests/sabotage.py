"""Called inside the launcher, to make a compiled protocol fail there."""

from shmcons.live import referee
from shmcons.protocols.binary import registry


def damage_every_block():
    create = referee.create_nameless

    def damaged(settings, words):
        block = create(settings, words)
        block.registers[:] = b"\x7f" * len(block.registers)
        return block

    referee.create_nameless = damaged


def allow_one_step():
    lay_out = registry._lay_out
    registry._lay_out = lambda *arguments: lay_out(*arguments)._replace(max_steps=1)
