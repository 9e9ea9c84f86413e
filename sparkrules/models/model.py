"""A model as data: rules, a default class, and the name of the way in which rules combine."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from sparkrules.core.errors import InputError
from sparkrules.core.rules import DEFAULT_ID, ClassCounts, Rule
from sparkrules.core.spelling import value_text
from sparkrules.core.terms import Term, inputs_of, is_derived, needs_clock
from sparkrules.core.types import ColumnType, Value
from sparkrules.core.zones import DEFAULT_ZONE
from sparkrules.models.checks import checked_fields
from sparkrules.models.combiners import COMBINERS
from sparkrules.models.combiners.base import Combiner


@dataclass(frozen=True)
class Training:
    """What a model remembers of the fit that made it. Scoring uses none of it."""

    algorithm: str
    options: dict[str, Any] = field(default_factory=dict)
    """The learner's options, as JSON values."""
    source: str = ""
    """The table or files that the rows came from."""
    rows: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    """How each column was treated, in words."""
    notes: tuple[str, ...] = ()
    """What the user should know: rows left out, a likely leak, a budget that ended the search."""
    spark_passes: int = 0
    rows_fetched: int = 0
    trace: tuple[str, ...] = ()
    """With `trace=True`, why each rule came out as it did, a line per step."""

    def __str__(self) -> str:
        source = f" of {self.source}" if self.source else ""
        lines = [f"{self.algorithm} on {self.rows:,} rows{source}"]
        lines += [f"  {name}: {treatment}" for name, treatment in self.columns.items()]
        return "\n".join(lines + [f"note: {note}" for note in self.notes])


@dataclass(frozen=True, kw_only=True, repr=False)
class Model:
    label: str
    label_type: ColumnType
    classes: tuple[Value, ...]
    columns: dict[str, ColumnType]
    """The types of the table's own columns that the rules read."""
    fields: dict[str, ColumnType] = field(default_factory=dict)
    """The types of the fields of structs that they read, such as `buyer.country`."""
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The values of each text column that a rule bounds, from the lowest."""
    time_zone: str = DEFAULT_ZONE
    """Where the clock stands that gives a timestamp its hour and its day."""
    rules: tuple[Rule, ...]
    default: Value
    default_counts: ClassCounts | None = None
    """The rows that no rule covers."""
    weight: str | None = None
    """The column that weighted the counts."""
    training: Training | None = field(default=None, compare=False)
    conflicts: str = "first"
    """How a row that meets several rules is decided: a key of `COMBINERS`."""
    vote_measure: str | None = None
    """The measure from which a recount renews the weights of a weighted vote."""
    table_counts: ClassCounts | None = None
    """All counted rows. If not given, the sum of what the rules and the default decide."""
    counted_rows: int | None = field(default=None, compare=False)
    """How many rows lie behind weighted counts."""
    default_assumed: ClassCounts | None = None
    """The default's `Rule.assumed`."""
    base_points: int | None = None
    """What every row starts with, on a scorecard."""
    positive: Value | None = None
    """The class that rows are ranked by. Of two classes, the rarer unless given."""
    threshold: float | None = None
    """Rows get the positive class from this probability on. A list holds its cut in its rules instead."""
    search_cost: float = 0
    """How much better the counts look for having been searched on: see `probabilities`."""
    comment: str = ""
    default_comment: str = ""

    def __post_init__(self) -> None:
        for name, value in checked_fields(self).items():
            object.__setattr__(self, name, value)

    @property
    def size(self) -> int:
        return sum(rule.size for rule in self.rules)

    @cached_property
    def inputs(self) -> dict[str, ColumnType]:
        """The columns and fields that scoring reads."""
        types = self.columns | self.fields
        return {name: types[name] for name in inputs_of(self._tested)}

    @cached_property
    def reads_clock(self) -> bool:
        """Whether `time_zone` matters."""
        derived = (one for one in self._tested if isinstance(one, Term) and is_derived(one))
        return any(needs_clock(term, self.inputs) for term in derived)

    @property
    def _tested(self) -> list[str]:
        return [condition.column for rule in self.rules for condition in rule.conditions]

    @cached_property
    def combiner(self) -> Combiner:
        return COMBINERS[self.conflicts](self)

    @cached_property
    def class_positions(self) -> dict[Value, int]:
        return {label: position for position, label in enumerate(self.classes)}

    @property
    def positive_position(self) -> int:
        if self.positive is None:
            raise InputError(
                "The model has no positive class to rank by. Learn it with a target, or add a line such as "
                f"`positive class: {value_text(self.classes[-1])}` to its text."
            )
        return self.class_positions[self.positive]

    @cached_property
    def rules_and_default(self) -> tuple[Rule, ...]:
        """The rules, then the default as a rule with no conditions."""
        counts, assumed = self.default_counts, self.default_assumed
        default = Rule(
            (),
            self.default,
            DEFAULT_ID,
            counts,
            counts,
            assumed,
            comment=self.default_comment,
            points=self.base_points,
        )
        return (*self.rules, default)

    @cached_property
    def rule_classes(self) -> tuple[int, ...]:
        """The position of each rule's class, the default's last."""
        return tuple(self.class_positions[rule.label] for rule in self.rules_and_default)

    @property
    def is_counted(self) -> bool:
        """Whether it knows what each rule covers, and of how many rows."""
        return self.table_counts is not None and all(rule.covered for rule in self.rules)


AnyModel = TypeVar("AnyModel", bound=Model)
"""An edit returns the class that it was given, such as `Model`."""
