"""Tells a library's code from the user's. The checker does not follow a library into its own globals.

The libraries are the standard library, NumPy, SciPy and this package.
"""

import os
import sys
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_TRUSTED_PACKAGES = ("numpy", "scipy")
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


def is_library(namespace: dict[str, Any]) -> bool:
    """Given a module's globals."""
    package, file = str(namespace.get("__name__")).partition(".")[0], namespace.get("__file__")
    if package in sys.stdlib_module_names:  # a user's file may have such a name too
        return not isinstance(file, str) or file.startswith(_STANDARD_LIBRARY)
    return package in _TRUSTED_PACKAGES or (isinstance(file, str) and file.startswith(_PACKAGE))


def package_of(cls: type) -> str:
    """A class in C may keep a descriptor in `__module__`, for its instances."""
    return str(cls.__module__).partition(".")[0]


def is_immutable_class(cls: type) -> bool:
    return not cls.__flags__ & _HEAP_TYPE or bool(cls.__flags__ & _IMMUTABLE_TYPE)


def is_library_class(cls: type) -> bool:
    """Or one that cannot be changed, whoever wrote it."""
    home = getattr(sys.modules.get(str(cls.__module__)), "__dict__", {})
    return is_immutable_class(cls) or (home.get(cls.__name__) is cls and is_library(home))


def is_compiled_library_function(value: Any) -> bool:
    is_compiled = type(value).__name__ in ("cython_function_or_method", "fused_cython_function", "ufunc")
    return is_compiled and str(getattr(value, "__module__", "numpy")).partition(".")[0] in _TRUSTED_PACKAGES


def library_of(value: Any) -> str | None:
    """The library's module that this is, or that defines it or its class. None for what is the user's."""
    kind = type(value)
    if issubclass(kind, ModuleType):
        return value.__name__ if is_library(vars(value)) else None
    if kind is FunctionType:
        return str(value.__globals__.get("__name__")) if is_library(value.__globals__) else None
    if kind is BuiltinFunctionType:
        owner = value.__self__
        if owner is None or isinstance(owner, ModuleType):
            return str(value.__module__ or "builtins")
        # A method is its base's, whichever class the object has.
        bases = (owner if isinstance(owner, type) else type(owner)).__mro__
        return next((base.__module__ for base in bases if value.__name__ in vars(base)), "builtins")
    if is_compiled_library_function(value):
        return str(getattr(value, "__module__", "numpy"))
    cls = value if issubclass(kind, type) else kind
    return str(cls.__module__) if is_library_class(cls) else None
