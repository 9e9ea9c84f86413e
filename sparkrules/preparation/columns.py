"""Which columns a fit reads, checked against the schema before any row is."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from sparkrules.core.errors import InputError, suggestion
from sparkrules.core.terms import field, path_of
from sparkrules.core.types import is_number, is_plain, is_supported
from sparkrules.frames.protocol import Frame
from sparkrules.options import Options

MAX_COLUMNS = 10_000


@dataclass(frozen=True)
class FitColumns:
    features: tuple[str, ...]
    label: str
    weight: str | None
    group: str | None
    notes: tuple[str, ...] = ()

    @property
    def all(self) -> tuple[str, ...]:
        roles = (self.label, self.weight, self.group)
        return (*self.features, *dict.fromkeys(name for name in roles if name is not None))

    @cached_property
    def aliases(self) -> dict[str, str]:
        """Plain names to travel under, since `mapInArrow` fails on a dot."""
        return {name: f"c{position}" for position, name in enumerate(self.all)}


def choose_columns(frame: Frame, options: Options) -> FitColumns:
    """A struct stands for its fields."""
    roles = options.roles
    for role, name in roles.items():
        if name is not None:
            frame.require([name], f"{role} column")
            if name in (options.features or ()) or (role != "label" and name == options.label):
                raise InputError(f"Column {name!r} is the {role}, so it can have no other use.")
            _require_type(frame, name, role)
    by_column = (*options.categorical, *options.directed, *(options.codes or ()), *options.own_ops)
    _leaves(frame, by_column)
    named = _leaves(frame, options.features or ())
    left_out = {*options.exclude, *roles.values()}
    left_out.update(_leaves(frame, set(options.exclude) - set(frame.names)))
    listed = [name for name in (frame.names if options.features is None else named) if name not in left_out]
    if len(listed) <= MAX_COLUMNS:
        frame.require(listed)
        listed = [leaf for name in listed for leaf in frame.leaves(name) if leaf not in left_out]
    if len(listed) > MAX_COLUMNS:
        raise InputError(
            f"{len(listed):,} columns are over the limit of {MAX_COLUMNS:,}. Choose some with features."
        )
    unusable = {name: kind for name in listed if not is_supported(kind := frame.type_of(name))}
    for name in unusable.keys() & (options.features or ()):
        raise InputError(f"Column {name!r} has type {unusable[name]}, which rules cannot use.")
    features = tuple(name for name in dict.fromkeys(listed) if name not in unusable)
    notes = [
        f"Left out {name!r}, since rules cannot test its type, {kind}." for name, kind in unusable.items()
    ]
    if not features:
        raise InputError(
            " ".join(["No column is left for rules to test. Check features and exclude.", *notes])
        )
    return FitColumns(features, options.label, options.weight, options.grouped_by, tuple(notes))


def _leaves(frame: Frame, names: Iterable[str]) -> list[str]:
    """Refuses a name that means nothing."""
    meant = list(map(frame.named, names))
    frame.require(meant)
    for name in (name for name in meant if name not in frame.names):
        *parent, key = path_of(name)
        if key not in (keys := frame.keys_of(field(*parent))):
            raise InputError(f"Column {field(*parent)!r} has no field {key!r}.{suggestion(key, keys)}")
    return [leaf for name in meant for leaf in frame.leaves(name)]


def _require_type(frame: Frame, name: str, role: str) -> None:
    column_type = frame.type_of(name)
    if role == "weight" and not is_number(column_type):
        raise InputError(f"The weight column {name!r} has type {column_type}, not a number.")
    if not (is_plain if role == "label" else is_supported)(column_type):
        raise InputError(f"Column {name!r} has type {column_type}, which rules cannot use as the {role}.")
