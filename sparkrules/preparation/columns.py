"""Which columns a fit reads, checked against the schema before any row is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sparkrules.errors import InputError
from sparkrules.options import Options
from sparkrules.tables.frames import column_names, require_columns
from sparkrules.tables.types import ColumnType, is_number, is_supported

MAX_COLUMNS = 10_000


@dataclass(frozen=True)
class Columns:
    features: tuple[str, ...]
    label: str
    weight: str | None
    group: str | None

    @property
    def all(self) -> tuple[str, ...]:
        roles = (self.label, self.weight, self.group)
        return (*self.features, *dict.fromkeys(name for name in roles if name is not None))

    def check_types(self, types: Mapping[str, ColumnType]) -> None:
        for name in self.all:
            if not is_supported(types[name]):
                advice = (
                    f" Leave it out with exclude=[{name!r}], or --exclude." if name in self.features else ""
                )
                raise InputError(f"Column {name!r} has type {types[name]}, which rules cannot use.{advice}")
        if self.weight is not None and not is_number(types[self.weight]):
            raise InputError(
                f"The weight column {self.weight!r} has type {types[self.weight]}, not a number."
            )


def choose_columns(frame: Any, options: Options) -> Columns:
    roles = options.roles
    for role, name in roles.items():
        if name is not None:
            require_columns(frame, [name], f"{role} column")
            if name in (options.features or ()) or (role != "label" and name == options.label):
                raise InputError(f"Column {name!r} is the {role}, so it can have no other use.")
    require_columns(frame, [*(options.features or ()), *options.categorical])
    require_columns(frame, set(options.exclude) - set(column_names(frame)))
    left_out = {*options.exclude, *roles.values()}
    listed = column_names(frame) if options.features is None else options.features
    features = tuple(name for name in listed if name not in left_out)
    if not features:
        raise InputError("No column is left for rules to test. Check features and exclude.")
    if len(features) > MAX_COLUMNS:
        raise InputError(
            f"{len(features):,} columns are over the limit of {MAX_COLUMNS:,}. Choose some with features."
        )
    require_columns(frame, features)
    return Columns(features, options.label, options.weight, roles.get("group"))
