"""Named blocks of every kind, described as data. Looking takes no seat and stores nothing."""

from typing import Any

from shmcons.blocks.block import Block, attach
from shmcons.blocks.header import VERSION
from shmcons.blocks.named import named_paths
from shmcons.blocks.seats import is_held
from shmcons.errors import BlockError, MissingBlockError
from shmcons.handles import monitor
from shmcons.handles.agreement import plan as agreement_plan
from shmcons.handles.agreement import state as agreement_state


def survey() -> tuple[list[dict[str, Any]], list[str]]:
    """This user's blocks by name, and what is wrong with each file that only looks like one."""
    blocks, problems = [], []
    for path in named_paths():
        try:
            blocks.append(describe(attach(path)))
        except MissingBlockError:  # removed just now
            pass
        except BlockError as error:
            problems.append(str(error))
        except ValueError as error:
            problems.append(f"{path} is damaged in its registers ({error}); delete that file to start afresh")
    return sorted(blocks, key=lambda block: block["name"]), problems


def describe(block: Block) -> dict[str, Any]:
    header, settings = block.header, block.header.settings
    kind = settings.pop("kind")
    state: dict[str, Any] = {}
    if kind == agreement_plan.KIND:
        state = {"decisions": agreement_state.decisions(block)}
    elif kind == "monitor":
        state = monitor.describe(block)
    return {
        "name": header.name,
        "kind": kind,
        "path": block.path,
        "id": header.id.hex(),
        "version": VERSION,
        "bytes": header.block_bytes,
        "settings": settings,
        "held_seats": [seat for seat in range(settings.get("procs", 0)) if is_held(block, seat)],
        **state,
    }
