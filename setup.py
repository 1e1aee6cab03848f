"""On Linux, compile every module that has a sidecar .pxd. A failed compile fails the install.

Elsewhere the package only simulates and checks, and is installed as plain Python.
"""

import os
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup

# These switch stacks by a jump, which a shadow stack or a check of branch targets would stop. Some compilers
# mark all code as fit for those by default.
SWITCH_STACKS = ("shmcons/sim/engine.pxd", "shmcons/sim/fiber.pxd")
UNMARKED = (
    "-fcf-protection=none" if sysconfig.get_platform().endswith("x86_64") else "-mbranch-protection=none"
)


def extension(sidecar: Path) -> Extension:
    twin = sidecar.with_suffix(".pyx")
    return Extension(
        ".".join(sidecar.with_suffix("").parts),
        [str(twin if twin.exists() else sidecar.with_suffix(".py"))],
        include_dirs=["shmcons/registers"],
        depends=["shmcons/registers/machine.h"],
        extra_compile_args=["-O2", "-g0", *[UNMARKED] * (sidecar.as_posix() in SWITCH_STACKS)],
        extra_link_args=[
            "-pthread",  # a library of its own before glibc 2.34
            "-Wl,-z,noseparate-code,-z,norelro",  # two mappings in place of five, and a fork copies each
        ],
    )


def compiled_modules() -> list[Extension]:
    from Cython.Build import cythonize

    return cythonize(
        [extension(sidecar) for sidecar in sorted(Path("shmcons").rglob("*.pxd"))],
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


if __name__ == "__main__":  # Cython's workers may import this file
    setup(
        ext_modules=compiled_modules() if sys.platform == "linux" and "sdist" not in sys.argv else [],
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
