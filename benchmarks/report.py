"""Markdown on standard output, a row at a time, so that an interrupted run keeps what it measured."""

from __future__ import annotations

import math
import operator
import platform
import subprocess
from importlib.metadata import version
from typing import NamedTuple

import psutil
from llvmlite.binding import get_host_cpu_name

from sparkrules.core.resources import usable_cores

_PACKAGES = ("sparkrules-learn", "pyspark", "numba", "numpy", "pandas", "pyarrow")
_TESTS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}
_EXACT_DIGITS = 9


class Target(NamedTuple):
    relation: str
    bound: float

    def is_met(self, figure: float) -> bool:
        """Rounding removes the error of float subtraction, which would decide a tie."""
        return _TESTS[self.relation](round(figure, _EXACT_DIGITS), self.bound)

    def cells(self, figure: float) -> tuple[float, str, str]:
        return figure, f"{self.relation} {shown(self.bound)}", "met" if self.is_met(figure) else "**missed**"


def at_least(bound: float) -> Target:
    return Target("at least", bound)


def at_most(bound: float) -> Target:
    return Target("at most", bound)


def under(bound: float) -> Target:
    return Target("under", bound)


class Table:
    def __init__(self, *headings: str) -> None:
        print()
        self.row(*headings)
        self.row(*["---"] * len(headings))

    def row(self, *cells: object) -> None:
        print(f"| {' | '.join(map(shown, cells))} |", flush=True)


class Verdicts(Table):
    def __init__(self) -> None:
        super().__init__("Figure", "Measured", "Target", "Result")

    def judge(self, name: str, figure: float, target: Target | None = None) -> None:
        self.row(name, *((figure, "", "") if target is None else target.cells(figure)))


def shown(value: object) -> str:
    """Five digits, which show an accuracy in percent to a thousandth of a point."""
    if isinstance(value, float) and math.isnan(value):
        return ""
    if isinstance(value, float) and abs(value) < 1000:
        return f"{value:.5g}"
    return f"{value:,.0f}" if isinstance(value, int | float) else str(value)


def paragraph(text: str) -> None:
    print(f"\n{text}", flush=True)


def describe_machine() -> None:
    java = subprocess.run(["java", "--version"], capture_output=True, text=True, check=True).stdout
    packages = [f"{name} {version(name)}" for name in _PACKAGES]
    print("# Benchmarks")
    paragraph(
        f"{usable_cores()} cores ({platform.machine()}, {get_host_cpu_name()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, {platform.system()}. "
        f"Load average at the start: {psutil.getloadavg()[0]:.1f}."
    )
    paragraph(", ".join([f"Python {platform.python_version()}", java.splitlines()[0], *packages]) + ".")
