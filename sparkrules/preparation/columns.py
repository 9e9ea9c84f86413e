"""Which columns a fit reads, checked against the schema before any row is."""

from dataclasses import dataclass
from functools import cached_property

from sparkrules.core.errors import InputError
from sparkrules.core.types import is_number, is_supported
from sparkrules.frames.protocol import Frame
from sparkrules.options import Options

MAX_COLUMNS = 10_000


@dataclass(frozen=True)
class FitColumns:
    features: tuple[str, ...]
    label: str
    weight: str | None
    group: str | None

    @property
    def all(self) -> tuple[str, ...]:
        roles = (self.label, self.weight, self.group)
        return (*self.features, *dict.fromkeys(name for name in roles if name is not None))

    @cached_property
    def aliases(self) -> dict[str, str]:
        """Plain names to travel under, since `mapInArrow` fails on a dot."""
        return {name: f"c{position}" for position, name in enumerate(self.all)}

    def check_types(self, frame: Frame) -> None:
        types = {name: frame.type_of(name) for name in self.all}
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


def choose_columns(frame: Frame, options: Options) -> FitColumns:
    roles = options.roles
    for role, name in roles.items():
        if name is not None:
            frame.require([name], f"{role} column")
            if name in (options.features or ()) or (role != "label" and name == options.label):
                raise InputError(f"Column {name!r} is the {role}, so it can have no other use.")
    frame.require([*(options.features or ()), *options.categorical])
    frame.require(set(options.exclude) - set(frame.names))
    left_out = {*options.exclude, *roles.values()}
    listed = frame.names if options.features is None else options.features
    features = tuple(name for name in listed if name not in left_out)
    if not features:
        raise InputError("No column is left for rules to test. Check features and exclude.")
    if len(features) > MAX_COLUMNS:
        raise InputError(
            f"{len(features):,} columns are over the limit of {MAX_COLUMNS:,}. Choose some with features."
        )
    frame.require(features)
    return FitColumns(features, options.label, options.weight, options.grouped_by)
