"""Builds the compiled core. The rest of the metadata is in pyproject.toml."""

import sys
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

FLAGS = [
    "-O3",
    "-g1",
    "-ffp-contract=off",  # a fused multiply-add rounds unlike numpy; reads must agree to the bit
    "-fno-tree-slp-vectorize",  # loading a count's two words as one stalls after storing them apart
]

core = Extension(
    "streamavg._core",
    ["streamavg/_core.pyx"],
    depends=sorted(glob("streamavg/_native/*.pxi")),
    libraries=["m"] if sys.platform == "linux" else [],  # or exp2 binds to a slower, older version
    extra_compile_args=[] if sys.platform == "win32" else FLAGS,
)
setup(ext_modules=cythonize([core], build_dir="build"))
