"""Makes a Setup from whatever a caller gives as `protocol`: a built-in's name, 'module:Class' or a class."""

import sys
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from shmcons.algorithms.agreement import find_disagreement
from shmcons.algorithms.base import Algorithm, Judged, Standing
from shmcons.algorithms.loading import import_class
from shmcons.algorithms.port import AlgorithmPort
from shmcons.algorithms.setup import FAULTS, Setup, lay_out
from shmcons.arguments import MAX_PROCS, whole
from shmcons.catalogue.binary_words import describe_word
from shmcons.protocols.binary.constants import Constants
from shmcons.protocols.binary.registry import Instance, build
from shmcons.registers.layout import Layout

Protocol = str | Callable[..., Any]
"""A built-in's name, 'module:Class', or a class: an Algorithm, or one with `propose(port, bit, seat)`."""

_CLAIMS = ("atomics", "survives", "most_procs", "typical_steps", "max_steps", "describe_word")
_PROPERTIES = ("holds", "invariant", "spec", "must_reach")


class BitConsensus(Judged):
    """Consensus on a bit or, for a built-in protocol that can, on a whole number below `values`."""

    survives = FAULTS
    minimised = True

    def __init__(self, propose: Callable[[AlgorithmPort, int, int], Any], values: int = 2) -> None:
        self.propose, self.values = propose, values
        self.sometimes = {f"{bit} is decided": partial(_is_decided, bit) for bit in (0, 1)}

    def inputs(self, seat: int, successor: bool) -> Sequence[int]:
        return range(self.values)

    def process(self, port: AlgorithmPort, seat: int) -> Hashable:
        returned = self.propose(port, port.input, seat)
        if returned not in range(self.values):
            raise ValueError(f"propose returned {returned!r}, which is not a bit")
        return range(self.values).index(returned)  # as an int, if it was True or 1.0

    def judge(self, standing: Standing) -> str | None:
        return find_disagreement(standing.returned, standing.inputs)


def set_up(protocol: Protocol, procs: int, constants: Constants | None = None) -> Setup:
    procs = whole("procs", procs, 1, MAX_PROCS)
    if is_built_in(protocol):
        instance = build(str(protocol), procs, constants or Constants())
        compiled = getattr(instance.propose, "__self__", None) if instance.engine == "compiled" else None
        return from_instance(instance)._replace(compiled=compiled)
    return lay_out(name_of(protocol), partial(_make, class_of(protocol)), procs)


def from_instance(instance: Instance) -> Setup:
    algorithm = BitConsensus(lambda port, bit, seat: instance.propose(port.raw, bit, seat), instance.values)
    algorithm.typical_steps, algorithm.max_steps = instance.typical_steps, instance.max_steps
    if is_built_in(instance.name):
        algorithm.describe_word = partial(describe_word, values=instance.values)  # type: ignore[method-assign]
    return Setup(
        instance.name, instance.procs, instance.regions, algorithm, instance.constants, instance.engine, True
    )


def is_built_in(protocol: Protocol) -> bool:
    return isinstance(protocol, str) and ":" not in protocol


def is_on_a_bit(setup: Setup) -> bool:
    return isinstance(setup.algorithm, BitConsensus)


def class_of(protocol: Any) -> Any:
    if isinstance(protocol, str):
        return import_class(protocol)
    if isinstance(protocol, Algorithm):
        raise TypeError(f"give the class {type(protocol).__name__} itself, not an instance of it")
    if not callable(protocol):
        raise TypeError(f"protocol must be a name or a class, not {protocol!r}")
    return protocol


def name_of(protocol: Any) -> str:
    return protocol if isinstance(protocol, str) else _unwrap(protocol).__name__


def address_of(protocol: Any) -> str:
    """What to give a command as --protocol."""
    if isinstance(protocol, str):
        return protocol
    cls = _unwrap(protocol)
    script = (
        getattr(sys.modules.get(cls.__module__), "__file__", None) if cls.__module__ == "__main__" else None
    )
    return f"{Path(script).stem if script else cls.__module__}:{cls.__qualname__}"


def most_procs(protocol: Protocol) -> int:
    return (
        MAX_PROCS if is_built_in(protocol) else getattr(_unwrap(class_of(protocol)), "most_procs", MAX_PROCS)
    )


def _unwrap(factory: Any) -> Any:
    return factory.func if isinstance(factory, partial) else factory


def _make(factory: Callable[[int, Layout], Any], procs: int, layout: Layout) -> Algorithm:
    made = factory(procs, layout)
    if isinstance(made, Algorithm) and type(made).process is not Algorithm.process:
        return made
    if not hasattr(made, "propose"):
        raise TypeError(
            "it needs process(port, seat) as a shmcons.Algorithm, or else propose(port, bit, seat)"
        )
    algorithm = BitConsensus(made.propose)
    for claim in *_CLAIMS, *_PROPERTIES:
        if hasattr(made, claim):
            setattr(algorithm, claim, getattr(made, claim))
    return algorithm


def _is_decided(bit: int, standing: Standing) -> bool:
    return bit in standing.returned
