"""The memory models that the simulator and the explorer offer."""

MEMORY_MODELS = ("sc", "tso")


def uses_store_buffers(memory: object) -> bool:
    if memory not in MEMORY_MODELS:
        raise ValueError(f"memory must be 'sc' or 'tso', not {memory!r}")
    return memory == "tso"
