"""Tells a misuse of this package's API from an algorithm's own failure. Only the second is a violation."""

import re
import traceback
from types import ModuleType

from shmcons.algorithms.base import Algorithm
from shmcons.algorithms.places import definition_of, is_generated, is_standard, place_of, within_package
from shmcons.algorithms.port import AlgorithmPort

_API_FILES = ("algorithms/", "registers/", "checker/", "arguments.py")
_API_CLASSES = r"(_?\w*Port|Replay|CheckedCalls|Region|Layout|_Section|_Held|Lock|Semaphore|Condition)"
_ACCESSES = ("load", "store", "fence", "below", "load_any")  # a port has these as attributes of its own
_BAD_CALL = re.compile(rf"(?:{_API_CLASSES}\.)?_?(\w+)\(\)")


class Misuse(Exception):
    """Carries a misuse out of a run. A worker sends it as text, which `misuse_in` reads."""


def misuse_in(described_error: str) -> str | None:
    name, _, text = described_error.partition(": ")
    return text if name == Misuse.__name__ else None


def as_misuse(error: BaseException, algorithm: Algorithm) -> TypeError | ValueError | None:
    """The refusal to raise in place of what a process raised, with the user's line."""
    if not isinstance(error, TypeError | ValueError | AttributeError):
        return None
    if not (_was_raised_by_the_api(error) or _is_about_the_api(error)):
        return None
    text = re.sub(r"\b(_?\w*Port|Replay|CheckedCalls)\._?", "port.", str(error))
    text = re.sub(r"'_?\w*Port' object", "the port", text)
    if place := place_of(error) or definition_of(algorithm.process):
        text += f" ({place.file}, line {place.line})"
    return ValueError(text) if isinstance(error, ValueError) else TypeError(text)


def _was_raised_by_the_api(error: BaseException) -> bool:
    files = [
        frame.f_globals["__file__"] if is_generated(frame) else frame.f_code.co_filename
        for frame, _ in traceback.walk_tb(error.__traceback__)
    ]
    innermost = next((file for file in reversed(files) if not is_standard(file)), "")
    return (within_package(innermost) or "").startswith(_API_FILES)


def _is_about_the_api(error: Exception) -> bool:
    """Python raises these in the user's own frame: for a name that is not there, or a call that cannot be."""
    if isinstance(error, AttributeError) and (owner := error.obj) is not None:
        module = owner.__name__ if isinstance(owner, ModuleType) else type(owner).__module__
        return module == "shmcons" or module.startswith(
            ("shmcons.algorithms", "shmcons.registers", "shmcons.checker")
        )
    text, place = str(error), place_of(error)
    if call := _BAD_CALL.match(text):
        return bool(call[1]) or call[2] in _ACCESSES or hasattr(AlgorithmPort, call[2])
    is_an_uncalled_method = place and re.search(r"\.(critical|held)\s*[:,]|port\.\w+\[", place.text)
    return not isinstance(error, ValueError) and bool(
        is_an_uncalled_method or re.search(f"'{_API_CLASSES}'", text)
    )
