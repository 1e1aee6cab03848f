"""Says which library calls a process may make in a search.

A call is allowed only if we know that its library just computes, prints or logs.
"""

from itertools import chain
from typing import Any, NamedTuple

from shmcons.checker.fingerprint.libraries import library_of
from shmcons.checker.fingerprint.shared import REFLECTIVE_LIBRARIES

_HARMLESS_LIBRARIES = frozenset(
    """
    abc array base64 binascii bisect blake2 builtins cmath codecs collections collections_abc contextlib
    contextvars copy copyreg csv dataclasses enum fractions frozen_importlib functools graphlib hashlib heapq
    itertools json linecache logging math md5 numbers numpy operator pickle pprint re reprlib scipy sha1 sha2
    sha256 shmcons sre statistics string struct textwrap traceback types typing unicodedata warnings weakref
    weakrefset zlib
    """.split()  # noqa: SIM905
).union(each.lstrip("_") for each in REFLECTIVE_LIBRARIES)  # those keep a search from passing anyway
_SHARING_PACKAGES = ("shmcons.handles", "shmcons.blocks")
_HARMLESS_CALLS = {
    "os": ("getenv", "fspath", "__getitem__", "encode", "decode"),
    "threading": ("RLock",),  # which NumPy's generators make
    "signal": ("raise_signal",),  # the handler is guarded like the rest
    "sys": ("exc_info", "exception", "exit", "getsizeof", "intern", "getrecursionlimit", "_getframe"),
}
_HARMFUL_CALLS = {
    "datetime": ("now", "utcnow", "today"),
    "decimal": ("getcontext", "setcontext"),
    "io": ("open", "open_code"),
    "builtins": ("input", "breakpoint"),
}
_HIDDEN_CLOCKS = {  # a method or a class can have no stand-in, so a reading may go unseen
    "datetime": _HARMFUL_CALLS["datetime"],
    "logging": ("LogRecord", "makeLogRecord", "makeRecord"),
    "numpy": ("datetime64",),
}
_CLOCKS = ("time", "datetime", "timeit")
_GENERATORS = ("random", "secrets", "uuid")

KEEP_IN_REGISTERS = "keep shared state in registers, and a process's own in its variables or in port.local"
TAKE_RANDOMNESS = "take randomness from port.below or port.flip"
USE_THE_LAYOUTS = "use layout.lock, layout.semaphore or layout.condition, and keep shared state in registers"


class Objection(NamedTuple):
    deed: str
    advice: str
    variable: str = ""


def may_call_outside(libraries: set[str], words: set[str]) -> bool:
    """Whether code that reaches these libraries, and names these words, could make a call that is refused."""
    if "random" in words or any(each.startswith("numpy.random") for each in libraries):
        return True  # NumPy seeds a generator from the standard library's
    functions = {"", *words.intersection(chain(*_HARMFUL_CALLS.values()))}
    return any(_is_refused(library, each) for library in libraries - {""} for each in functions)


def hidden_clock(libraries: set[str], words: set[str]) -> str | None:
    """A way to read a clock unseen, if code that reaches these libraries and names these words has one."""
    families = set(map(_family, libraries))
    for family, names in _HIDDEN_CLOCKS.items():
        if family in families and (named := words.intersection(names)):
            return f"{family}.{min(named)}"
    return None


def objection_to_builtin(function: Any) -> Objection | None:
    """None if a call of this function in C is allowed."""
    return objection(library_of(function) or "builtins", function.__name__)


def objection(library: str, function: str) -> Objection | None:
    """None if a call of this function is allowed."""
    if not _is_refused(library, function):
        return None
    name = f"{_family(library)}.{function}"
    if _family(library) in _CLOCKS:
        return Objection(f"reads a clock, with {name},", "count tries in place of time")
    if _family(library) in _GENERATORS or function == "urandom":
        return Objection(f"uses {name}", TAKE_RANDOMNESS)
    if _family(library) in ("thread", "threading", "queue"):
        return Objection(f"calls {name}", USE_THE_LAYOUTS)
    return Objection(f"calls {name}, which reaches outside it,", KEEP_IN_REGISTERS)


def _is_refused(library: str, function: str) -> bool:
    family = _family(library)
    if family in _HARMFUL_CALLS:
        return function in _HARMFUL_CALLS[family]
    if family in _HARMLESS_LIBRARIES:
        return library.startswith(_SHARING_PACKAGES)
    return function not in _HARMLESS_CALLS.get(family, ())


def _family(library: str) -> str:
    return library.partition(".")[0].lstrip("_")
