"""Wall-clock times, and the worker processes that some are taken in."""

from __future__ import annotations

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

import psutil

T = TypeVar("T")

_MOST_RUNS = 3
_ENOUGH_SECONDS = 2.0


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def fastest(work: Callable[[], T]) -> tuple[T, float]:
    """The best of up to three runs. Long work, which noise hardly moves, runs once."""
    times: list[float] = []
    while len(times) < _MOST_RUNS and sum(times) < _ENOUGH_SECONDS:
        result, seconds = timed(work)
        times.append(seconds)
    return result, min(times)


def with_busy_cores(work: Callable[[], T]) -> tuple[T, float]:
    """Also the mean number of cores at work, in all of the machine's processes."""
    psutil.cpu_percent(percpu=True)
    return work(), sum(psutil.cpu_percent(percpu=True)) / 100


def workers(count: int | None = None, **options: Any) -> ProcessPoolExecutor:
    """Spawned, because a fork of a process with threads can deadlock."""
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), **options)
