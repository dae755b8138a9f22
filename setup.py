"""Builds the Cython core. The rest of the package is described in pyproject.toml.

FASTGINI_DEBUG=1 turns on bounds checks and assertions.
FASTGINI_BUILDS=avx2 (a list with commas) compiles the search for those instruction sets only.
"""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CORE = Path("fastgini/_core")
DEBUG = os.environ.get("FASTGINI_DEBUG") == "1"
PLATFORM = sysconfig.get_platform()  # the one built for, which a cross build sets
# On macOS, ARCHFLAGS can ask for Arm as well or instead, and one set of flags must suit both.
X86_64 = PLATFORM.endswith("x86_64") and "arm64" not in os.environ.get("ARCHFLAGS", "")
# Free-threaded Python has no stable ABI.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

# Ties are settled by how doubles round, so a multiply and an add must never be fused.
# -fno-wrapv undoes a default of Python's that keeps loop indices from being widened.
FLAGS = ["-O3", "-ffp-contract=off", "-fno-wrapv", "-g0", *(["-O1", "-g1"] if DEBUG else [])]
if PLATFORM.startswith("win"):
    FLAGS = ["/O2", "/fp:precise"]
AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]
INSTRUCTION_SETS = {"baseline": []}
if X86_64:
    INSTRUCTION_SETS["avx2"] = AVX2
    INSTRUCTION_SETS["avx512"] = [*AVX2, "-mavx512f", "-mavx512vl", "-mavx512bw", "-mavx512dq"]


def extension(source: Path, flags: list[str]) -> Extension:
    return Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        extra_compile_args=FLAGS + flags,
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        undef_macros=["NDEBUG"] if DEBUG else [],
        py_limited_api=STABLE_ABI,
    )


wanted = os.environ.get("FASTGINI_BUILDS", ",".join(INSTRUCTION_SETS)).split(",")
extensions = [extension(source, []) for source in sorted(CORE.glob("*.pyx"))] + [
    extension(source, INSTRUCTION_SETS[name])
    for name in wanted
    for source in sorted(CORE.glob(f"builds/{name}_*.pyx"))
]
build_base = "build/debug" if DEBUG else "build"

setup(
    ext_modules=cythonize(
        extensions,
        build_dir=f"{build_base}/cython",
        compiler_directives={
            "show_performance_hints": not DEBUG,  # they would all be about the bounds checks
            "language_level": 3,
            "auto_pickle": False,
            "boundscheck": DEBUG,
            "initializedcheck": DEBUG,
            "wraparound": False,
            "cdivision": True,
            "freethreading_compatible": True,
        },
    ),
    options={
        "build": {"build_base": build_base},
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311"} if STABLE_ABI else {},
    },
)
