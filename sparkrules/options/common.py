"""The options that every learner takes."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from datetime import date
from decimal import Decimal
from itertools import chain
from numbers import Integral, Real
from typing import Any

from sparkrules.core.errors import InputError, suggestion
from sparkrules.core.names import CONFLICTS, OPS
from sparkrules.core.zones import DEFAULT_ZONE, checked_zone


def option(default: Any, help: str, **allowed: Any) -> Any:
    """`allowed` is `choices`, or a number's `low` and `high`. None is allowed if it is the default."""
    return field(default=default, metadata={"help": help, **allowed})


@dataclass(frozen=True, kw_only=True)
class Options:
    label: str = option(None, "The column to predict.")
    features: Sequence[str] | None = option(None, "The columns that rules may test. Default: all others.")
    exclude: Sequence[str] = option((), "Columns that rules may not test.")
    categorical: Sequence[str] = option((), "Number or date columns whose values are codes, with no order.")
    target: Any = option(None, "Learn rules for this class alone.")
    ops: Sequence[str] | Mapping[str, Sequence[str]] | None = option(
        None, "The operators that rules may use: for all columns, or by column."
    )
    derive: bool = option(True, "Also try parts of times, and ratios, differences and equalities of pairs.")
    time_zone: str | None = option(None, "Where a timestamp's hour and day are read. Default: UTC.")
    codes: Mapping[str, Sequence[float]] | None = option(
        None, "By column, special codes such as -1 and 9999, which stay out of ranges. Default: plain cases."
    )
    weight: str | None = option(None, "A column that says how much each row matters.")
    seed: int = option(0, "Decides the splits and samples.", low=-(2**63), high=2**63 - 1)
    max_rules: int | None = option(None, "The most rules, not counting the default.", low=0)
    max_conditions: int | None = option(None, "The most conditions in one rule.", low=1)
    min_coverage: float | None = option(None, "The fewest rows a rule may decide; under 1, a share.", low=0)
    collect_limit_mb: float = option(
        64, "Rows that fit in this are counted on the driver. Changes no rule.", low=0
    )
    scratch_dir: str | None = option(None, "Where binned rows go if Spark refuses to cache them.")
    progress: bool = option(True, "Show the progress of long work on standard error.")
    trace: bool = option(False, "Record why each rule came out as it did.")

    def __new__(cls, *args: Any, **options: Any) -> Any:
        known = [declared.name for declared in fields(cls)]
        for name in options:
            if name not in known:
                raise InputError(f"{cls.__name__} has no option {name!r}.{suggestion(name, known)}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        if self.label is None:
            raise InputError("The option label is needed: the name of the column to predict.")
        self.read_names("label", "weight", "scratch_dir", "time_zone")
        self.read_name_lists("features", "exclude", "categorical")
        self._read_ops()
        self._read_codes()
        if self.time_zone is not None:
            checked_zone(self.time_zone)
        for name in ("exclude", "categorical"):
            object.__setattr__(self, name, getattr(self, name) or ())
        if getattr(self.target, "shape", None) == ():  # A numpy scalar, as `df.y[0]` gives.
            object.__setattr__(self, "target", self.target.item())
        if self.target is not None and not isinstance(self.target, str | Real | Decimal | date):
            raise InputError(f"The option target must be one class, not {self.target!r}.")
        for declared in fields(self):
            self._check(declared)

    @property
    def own_ops(self) -> Mapping[str, Sequence[str]]:
        return self.ops if isinstance(self.ops, Mapping) else {}

    def ops_of(self, column: str | None) -> Sequence[str]:
        """None asks for those of a derived term."""
        shared = OPS if self.ops is None or isinstance(self.ops, Mapping) else self.ops
        return shared if column is None else self.own_ops.get(column, shared)

    @property
    def zone(self) -> str:
        return self.time_zone or DEFAULT_ZONE

    @property
    def directed(self) -> Mapping[str, int]:
        """The columns with which the score may move one way only, for a learner that has such."""
        return {}

    @property
    def grouped_by(self) -> str | None:
        """The column whose rows count together as one, for a learner that has groups."""
        return None

    @property
    def combined_by(self) -> str:
        """The learned model's `conflicts`."""
        return CONFLICTS[0]

    @property
    def is_vote(self) -> bool:
        return self.combined_by != CONFLICTS[0]

    @property
    def roles(self) -> dict[str, str | None]:
        """The columns that rules may not test because they serve the fit, by option."""
        return {"label": self.label, "weight": self.weight, "group": self.grouped_by}

    def read_names(self, *options: str) -> None:
        """Names as text: pandas also names columns by number."""
        for name in options:
            if getattr(self, name) is not None:
                object.__setattr__(self, name, str(getattr(self, name)))

    def read_name_lists(self, *options: str) -> None:
        """Lists as tuples without repeats; one name alone is a list of one."""
        for name in options:
            given = getattr(self, name)
            if given is not None:
                object.__setattr__(self, name, tuple(dict.fromkeys(map(str, _listed(given)))))

    def _read_ops(self) -> None:
        if isinstance(self.ops, Mapping):
            object.__setattr__(self, "ops", {str(name): _listed(ops) for name, ops in self.ops.items()})
        else:
            self.read_name_lists("ops")
        for op in chain(self.ops_of(None), *self.own_ops.values()):
            self.check_choice("ops", OPS, op)

    def _read_codes(self) -> None:
        if self.codes is None:
            return
        try:
            codes = {str(name): tuple(map(_code, _listed(given))) for name, given in self.codes.items()}
        except (AttributeError, ArithmeticError, ValueError):
            raise InputError(
                f"The option codes lists numbers by column, as in score=-1,9999, unlike {self.codes!r}."
            ) from None
        object.__setattr__(self, "codes", codes)

    def _check(self, declared: Field[Any]) -> None:
        name, allowed, value = declared.name, declared.metadata, getattr(self, declared.name)
        if (value is None and declared.default is None) or (
            callable(value) and "Measure" in str(declared.type)
        ):
            return
        if "choices" in allowed:
            self.check_choice(name, allowed["choices"], value)
        elif "low" in allowed:
            self.check_number(
                name, allowed["low"], allowed.get("high", math.inf), "int" in str(declared.type)
            )
        elif declared.type == "bool" and value not in (True, False):
            raise InputError(f"The option {name} must be true or false, not {value!r}.")

    def check_number(self, name: str, low: float, high: float, whole: bool) -> None:
        value = getattr(self, name)
        is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (is_number and low <= value <= high):
            bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
            kind = "whole number" if whole else "number"
            raise InputError(f"The option {name} must be a {kind} {bounds}, not {value!r}.")
        object.__setattr__(self, name, int(value) if isinstance(value, Integral) else float(value))

    def check_choice(self, name: str, choices: Collection[str], value: Any) -> None:
        if not isinstance(value, str) or value not in choices:
            listed = ", ".join(map(repr, choices))
            raise InputError(f"The option {name} takes {listed}, not {value!r}.{suggestion(value, choices)}")


def _listed(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def _code(given: Any) -> float:
    """Also from text, as the command gives it."""
    number = Decimal(str(given))
    return int(number) if number == int(number) else float(number)
