"""How hot loops are compiled and spread over the driver's cores.

There is no fast math anywhere: results must not depend on the processor.
"""

import os
import pickle
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

from sparkrules.core.resources import usable_cores

ROWS_WORTH_THREADS = 20_000
_MOST_THREADS = 8
Item = TypeVar("Item")
Result = TypeVar("Result")


def compiled(function: Callable[..., Any]) -> Any:
    """Machine code for Python to call. It releases the GIL, and is kept on disk for the next process."""
    # numba notices a change to a function's own file only, not to the functions it calls.
    function.__qualname__ += _version_of_compiled_code()
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No cache folder is writable, as on many executors.
        return numba.njit(**options)(function)
    dispatcher.compile = partial(_compile_despite_cache, dispatcher.compile, function)
    return dispatcher


def _compile_despite_cache(
    compile: Callable[[Any], Any], function: Callable[..., Any], signature: Any
) -> Any:
    """A full disk or a power cut leaves cache files cut short, and numba would fail on them for good."""
    try:
        return compile(signature)
    except (EOFError, pickle.UnpicklingError):
        numba.njit(cache=True)(function).recompile()  # With nothing compiled, this only empties the index.
    except OSError:
        pass  # The code is compiled, and only keeping it failed.
    return compile(signature)


def subroutine(function: Callable[..., Any]) -> Any:
    """For compiled code to call. It compiles faster, having no entry from Python."""
    return register_jitable(error_model="numpy", no_cfunc_wrapper=True)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A step of an inner loop, where a call would count references to each array it passes."""
    return numba.njit(inline="always", error_model="numpy")(function)


@cache
def _version_of_compiled_code() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    used = (text for text in sources if b"sparkrules.core.compiled" in text)
    return f"_{zlib.crc32(b''.join(used)):x}"


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` must not call this in turn, or it might wait for its own thread."""
    return list(_pool(os.getpid()).map(function, items))


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """Kept, since some calls are shorter than starting a thread. A forked process needs its own."""
    return ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS), "sparkrules")
