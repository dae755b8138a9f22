"""The Cython core, and the choice among its builds."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

try:
    from fastgini._core.cpu import instruction_sets
except ModuleNotFoundError as error:
    raise ImportError(
        "fastgini's compiled core is missing, so this is a checkout that has not been built. "
        "Run `pip install -e .` in it or, if fastgini is installed, start Python in another folder."
    ) from error

#: The instruction sets that were built and that this machine can run, the slowest first.
BUILDS = [name for name in instruction_sets() if find_spec(f"{__name__}.builds.{name}_whole")]
#: The one in use.
BUILD = os.environ.get("FASTGINI_CPU") or BUILDS[-1]
if BUILD not in BUILDS:
    raise ImportError(
        f"FASTGINI_CPU is {BUILD!r}, but this machine can run only {', '.join(BUILDS)}. "
        "Set it to one of those, or unset it to get the fastest."
    )


@cache
def grower_class(build: str, whole: bool) -> Any:
    """The `Grower` of `search/grower.pxi` for an instruction set and a kind of weights."""
    return import_module(f"{__name__}.builds.{build}_{'whole' if whole else 'fractional'}").Grower
