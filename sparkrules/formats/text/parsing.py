"""From a document's lines to a model, with names and types checked. Every error names its line."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from sparkrules.core.errors import InputError, suggestion
from sparkrules.core.rules import ClassCounts, Condition, Rule
from sparkrules.core.terms import EQUALITY, inputs_of, op_of
from sparkrules.core.types import ColumnType, Value
from sparkrules.core.values import as_type, kind
from sparkrules.core.zones import DEFAULT_ZONE, checked_zone
from sparkrules.formats.text.document import (
    Document,
    HeaderLine,
    RuleLine,
    on_line,
    read_document,
    require_text,
)
from sparkrules.formats.text.printing import fingerprint
from sparkrules.formats.text.schemas import literal_type, literal_types, schema_columns, type_named
from sparkrules.formats.text.syntax import ByClass, read
from sparkrules.models import checks
from sparkrules.models.combiners import COMBINERS
from sparkrules.models.combiners.base import Combiner
from sparkrules.models.conditions import Columns, require_type
from sparkrules.models.editing import without_counts
from sparkrules.models.model import AnyModel, Training

_STATISTICS = ("covers", "decides", "assumes")


def parse_conditions(text: str, schema: Any = None) -> tuple[Condition, ...]:
    """Conditions joined by `and`, such as `x > 3 and c == 'a'`, checked against `schema` if given."""
    require_text(text)
    conditions = read(" ".join(text.splitlines()), "conditions")
    if schema is None:
        return Columns(literal_types(conditions)).checked(conditions)
    return schema_columns(schema, [condition.column for condition in conditions]).checked(conditions)


def parse_model(model_class: type[AnyModel], text: str, schema: Any = None) -> AnyModel:
    document = read_document(text)
    label = _label_name(document)
    is_card = _label_card(document)
    conditions = [condition for line in document.rules for condition in line.rule.conditions or ()]
    given = None if schema is None else schema_columns(schema, [label, *(one.column for one in conditions)])
    label_type, classes = _classes(document, given.columns.get(label) if given else None)
    with on_line(document.line_of("time zone")):
        zone = checked_zone(str(document.parts("time zone", [DEFAULT_ZONE])[0]))
    with on_line(document.line_of("conflicts")):
        conflicts, measure = (
            word and word.lower()
            for word in document.parts("conflicts", ("points" if is_card else "first", None))
        )
        checks.require_conflicts(conflicts, measure)
    columns = _columns(document, conditions, given)
    scope = _Scope(columns, label_type, classes, COMBINERS[conflicts], given.columns if given else None)
    *rules, default = [scope.rule(line) for line in document.rules]
    table_counts, weight, rows, check = document.parts("counts", (None,) * 4)
    with on_line(document.line_of("counts")):
        table_counts, rows = scope.counts(table_counts), rows and int(checks.checked_amount(rows))
    with on_line(document.line_of("positive class")):
        (positive,) = document.parts("positive class", [None])
        positive = None if positive is None else checks.checked_class(positive, label_type, classes)
    model = model_class(
        label=label,
        label_type=label_type,
        classes=tuple(classes),
        **vars(columns),
        time_zone=zone,
        rules=tuple(rules),
        default=default.label,
        base_points=default.points,
        default_counts=default.decided,
        default_assumed=default.assumed,
        default_comment=default.comment,
        conflicts=conflicts,
        vote_measure=measure,
        table_counts=table_counts,
        weight=weight,
        counted_rows=rows,
        positive=positive,
        threshold=document.parts("flag from", [None])[0],
        search_cost=document.parts("search cost", [0])[0],
        comment="\n".join(line.comment for line in document.header.values() if line.comment),
        training=Training("written", notes=tuple(document.notes)) if document.notes else None,
    )
    return model if check == fingerprint(model) else without_counts(model)


def _label_card(document: Document) -> bool:
    """Gives a scorecard's lines the classes that their points speak for. Returns whether it is one."""
    if all(line.rule.points is None for line in document.rules):
        return False
    if line := next((line for line in document.rules if line.rule.points is None), None):
        raise InputError(
            f"Line {line.number}: On a scorecard every rule gives points, as in THEN +10 POINTS."
        )
    (classes,), (positive,) = document.parts("classes", [None]), document.parts("positive class", [None])
    if classes is None and positive not in (None, True, False):
        raise InputError(
            f"Line {document.line_of('positive class')}: A scorecard also needs the line `classes:`."
        )
    classes = classes or (
        (False, True) if positive is None or isinstance(positive, bool) else (Decimal(0), Decimal(1))
    )
    positive = classes[-1] if positive is None else positive
    for key, parts in (("classes", [classes]), ("positive class", [positive])):
        document.header.setdefault(key, HeaderLine(document.rules[0].number, parts, ""))
    (other,) = document.parts(
        "other class", [next((label for label in classes if label != positive), positive)]
    )
    document.rules = [replace(line, rule=replace(line.rule, label=other)) for line in document.rules]
    return True


def _label_name(document: Document) -> str:
    label = document.parts("label", (None,))[0]
    for line in document.rules:
        name = line.rule.label_name
        label = name if label is None else label
        if name not in (None, label):
            raise InputError(f"Line {line.number}: The label is {label!r}, not {name!r}.")
    return "label" if label is None else label


def _classes(document: Document, given: ColumnType | None) -> tuple[ColumnType, dict[Value, Value]]:
    labels = [line.rule.label for line in document.rules]
    (listed,) = document.parts("classes", [None])
    declared = document.parts("label", (None, None))[1]
    with on_line(document.line_of("label")):
        label_type = type_named(declared or given or literal_type(listed or labels, is_label=True))
        checks.require_label_type(label_type)
    if listed is None:
        found: set[Any] = set()
        for line in document.rules:
            with on_line(line.number):
                found.update(checks.checked_classes([line.rule.label], label_type))
        listed = sorted(found)
    with on_line(document.line_of("classes")):
        return label_type, checks.checked_classes(listed, label_type)


def _columns(document: Document, conditions: list[Condition], given: Columns | None) -> Columns:
    (listed,) = document.parts("value order", [()])
    orders = (given.orders if given else {}) | dict(listed)
    declared: dict[str, ColumnType] = {}
    with on_line(document.line_of("columns")):
        if "columns" not in document.header:
            return Columns(literal_types(conditions) if given is None else given.columns, orders=orders)
        for name, spelling in document.header["columns"].parts[0]:
            if name in declared:
                raise InputError(f"Column {name!r} is listed twice.")
            declared[name] = type_named(spelling)
            require_type(name, declared[name])
    return Columns((given.columns if given else {}) | declared, orders=orders)


@dataclass(frozen=True)
class _Scope:
    """What the header and the schema say, for checking each rule."""

    columns: Columns
    label_type: ColumnType
    classes: dict[Value, Value]
    combiner: type[Combiner]
    schema: dict[str, ColumnType] | None

    def rule(self, line: RuleLine) -> Rule:
        written = line.rule
        with on_line(line.number):
            if written.weight is not None and (not self.combiner.takes_weights or written.conditions is None):
                raise InputError("WEIGHT belongs on an IF rule, under the header line `conflicts: weighted`.")
            if unknown := [word for word in written.statistics if word not in _STATISTICS]:
                raise InputError(f"Expected {' or '.join(_STATISTICS)}, but found {unknown[0]!r}.")
            for condition in written.conditions or ():
                for name in inputs_of([condition.column]):
                    self._require_column(name, condition)
            covered, decided, assumed = (self.counts(written.statistics.get(word)) for word in _STATISTICS)
            return Rule(
                self.columns.checked(written.conditions or ()),
                checks.checked_class(written.label, self.label_type, self.classes),
                line.id,
                covered or decided,
                decided,
                assumed,
                None if written.weight is None else checks.checked_amount(written.weight),
                line.comment,
                None if written.points is None else checks.checked_points(written.points),
            )

    def counts(self, by_class: ByClass | None) -> ClassCounts | None:
        if by_class is None:
            return None
        counts = {as_type(label, self.label_type): checks.checked_amount(count) for label, count in by_class}
        return tuple(counts.get(label, 0) for label in self.classes)

    def _require_column(self, name: str, condition: Condition) -> None:
        types = self.columns.columns
        is_word = op_of(condition.column) == EQUALITY and name == inputs_of([condition.column])[-1]
        hint = " If it is text, put it in quotes." * is_word
        if self.schema is None:
            if name not in types:
                raise InputError(
                    f"There is no column {name!r} in the header.{suggestion(name, types)}{hint}"
                    " To use a new column, add it and its type to the `columns:` line."
                )
        elif name not in self.schema:
            raise InputError(f"The schema has no column {name!r}.{suggestion(name, self.schema)}{hint}")
        elif condition.values and kind(self.schema[name]) != kind(types[name]):
            raise InputError(
                f"Column {name!r} is {types[name]} in the header but {self.schema[name]} in the schema."
            )
