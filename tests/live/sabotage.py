"""Called inside the launcher, to make a compiled protocol fail there."""

from shmcons.live import supervisor
from shmcons.protocols.binary import registry


def damage_every_block():
    def damaged(regions):
        return [(address, 0x7F7F7F7F7F7F7F7F) for address in range(regions[-1].stop)]

    supervisor.initial_words = damaged


def allow_one_step():
    lay_out = registry._lay_out
    registry._lay_out = lambda *arguments: lay_out(*arguments)._replace(max_steps=1)
