"""Compiles every module that has a sidecar .pxd. A failed compile fails the install.

macOS leaves out the modules that need Linux. Any other system gets plain Python, and needs no compiler.
"""

import os
import sys
import sysconfig
from pathlib import Path

PLATFORM = sysconfig.get_platform()  # the target's, when cross-compiling
NEED_LINUX = ("shmcons/blocks/", "shmcons/handles/", "shmcons/live/forked/")

# These switch stacks by a jump, which a shadow stack or a check of branch targets would stop. Some compilers
# mark all code as fit for those by default.
SWITCH_STACKS = ("shmcons/sim/on_fibers.pxd", "shmcons/sim/fiber.pxd")
UNMARKED = "-fcf-protection=none" if PLATFORM.endswith("x86_64") else "-mbranch-protection=none"
LINUX_LINKING = [
    "-pthread",  # a library of its own before glibc 2.34
    "-Wl,-z,noseparate-code,-z,norelro",  # two mappings in place of five, and a fork copies each
]


def sidecars(root: Path = Path()) -> list[Path]:
    """Of the modules that this system compiles, relative to the root."""
    found = sorted(path.relative_to(root) for path in (root / "shmcons").rglob("*.pxd"))
    if PLATFORM.startswith("macosx"):
        return [path for path in found if not path.as_posix().startswith(NEED_LINUX)]
    return found if PLATFORM.startswith("linux") else []


def source_of(sidecar: Path) -> Path:
    in_cython = sidecar.with_suffix(".pyx")
    return in_cython if in_cython.exists() else sidecar.with_suffix(".py")


def extension(sidecar: Path):
    from setuptools import Extension

    is_linux = PLATFORM.startswith("linux")
    return Extension(
        ".".join(sidecar.with_suffix("").parts),
        [str(source_of(sidecar))],
        include_dirs=["shmcons/registers"],
        depends=["shmcons/registers/machine.h"],
        extra_compile_args=["-O2", "-g0", *[UNMARKED] * (is_linux and sidecar.as_posix() in SWITCH_STACKS)],
        extra_link_args=LINUX_LINKING if is_linux else [],
    )


def compiled_modules() -> list:
    from Cython.Build import cythonize

    return cythonize(
        list(map(extension, sidecars())),
        build_dir="build/cython",
        nthreads=os.cpu_count() or 1,
        compiler_directives={
            "language_level": 3,
            "annotation_typing": False,
            "infer_types": True,
            "cdivision": True,  # compiled modules never divide a negative number
            "auto_pickle": False,
            "binding": False,
            "freethreading_compatible": True,  # docs/install.md says what that asks of a module
        },
    )


if __name__ == "__main__":  # Cython's workers and scripts/stale.py import this file
    from setuptools import setup

    # scripts/setup compiles in place, where a later build finds what it need not do again.
    is_wanted = "sdist" not in sys.argv and "SHMCONS_COMPILED_IN_PLACE" not in os.environ
    setup(
        ext_modules=compiled_modules() if is_wanted and sidecars() else [],
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
