"""Compile every module that has a sidecar .pxd. A failed compile fails the install."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

if sys.platform != "linux":
    sys.exit("shmcons runs on Linux only: it needs /dev/shm, O_TMPFILE and open file description locks")


def extension(sidecar: Path) -> Extension:
    twin = sidecar.with_suffix(".pyx")
    return Extension(
        ".".join(sidecar.with_suffix("").parts),
        [str(twin if twin.exists() else sidecar.with_suffix(".py"))],
        include_dirs=["shmcons/registers"],
        depends=["shmcons/registers/machine.h"],
        extra_compile_args=["-O2", "-g0"],
    )


setup(
    ext_modules=cythonize(
        [extension(sidecar) for sidecar in sorted(Path("shmcons").rglob("*.pxd"))],
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "annotation_typing": False,
            "infer_types": True,
            "cdivision": True,  # compiled modules never divide a negative number
            "auto_pickle": False,
            "binding": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
