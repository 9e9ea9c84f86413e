"""How hot loops are compiled and spread over the driver's cores."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")


def compiled(function: Callable[..., Any], inline: str = "never") -> Any:
    """Machine code that releases the GIL. No fast math: results must not depend on the processor."""
    options = {"nogil": True, "error_model": "numpy", "inline": inline}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No cache folder is writable, as on many executors.
        return numba.njit(**options)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """For a step of an inner loop, where a call would count references to each array it passes."""
    return compiled(function, inline="always")


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(function, items))
