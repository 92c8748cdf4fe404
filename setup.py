"""Builds the compiled core. The rest of the metadata is in pyproject.toml."""

import sys
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

# A fused multiply-add would round differently from numpy, and reads must agree to the bit.
FLAGS = [] if sys.platform == "win32" else ["-O3", "-g1", "-ffp-contract=off"]

core = Extension(
    "streamavg._core",
    ["streamavg/_core.pyx"],
    depends=sorted(glob("streamavg/_native/*.pxi")),
    extra_compile_args=FLAGS,
)
setup(ext_modules=cythonize([core], build_dir="build"))
