"""Builds the compiled modules. The rest of the metadata is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

FLAGS = [
    "-O3",
    "-g1",
    "-Wno-unused-function",  # a module need not use all of a file that it includes
    "-Wno-array-bounds",  # false alarms in Cython's own code, once it is inlined
    "-ffp-contract=off",  # a fused multiply-add rounds unlike numpy; reads must agree to the bit
    "-fno-tree-slp-vectorize",  # loading a count's two words as one stalls after storing them apart
]

modules = [
    Extension(
        source.with_suffix("").as_posix().replace("/", "."),
        [source.as_posix()],
        libraries=["m"] if sys.platform == "linux" else [],  # or exp2 binds to a slower version
        extra_compile_args=[] if sys.platform == "win32" else FLAGS,
    )
    for source in sorted(Path("streamavg").rglob("*.pyx"))
]

if __name__ == "__main__":  # since each process that translates may import this file again
    translated = cythonize(modules, build_dir="build", nthreads=min(os.cpu_count() or 1, 8))
    setup(ext_modules=translated, options={"build_ext": {"parallel": True}})
