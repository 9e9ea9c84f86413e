"""From text to a model. Every error names the line and the fault."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sparkrules.errors import InputError, suggestion
from sparkrules.model import checks
from sparkrules.model.conflicts import without_counts
from sparkrules.model.rule_model import RuleModel
from sparkrules.model.rules import DEFAULT_ID, ClassCounts, Condition, Rule
from sparkrules.model.text.printing import fingerprint
from sparkrules.model.text.schemas import literal_type, schema_types, type_named
from sparkrules.model.text.syntax import ByClass, WrittenRule, read
from sparkrules.model.text.words import HEADER_KEYS, visible
from sparkrules.model.training import Training
from sparkrules.model.values import as_type, kind
from sparkrules.tables.types import ColumnType, Value

MAX_CHARACTERS = 5_000_000
_KEY = re.compile(rf"({checks.ID.pattern})[ \t]*:")
_STATISTICS = ("covers", "decides", "assumes")


@dataclass(frozen=True)
class _Line:
    number: int
    key: str
    parts: Any
    comment: str


@dataclass
class _Document:
    header: dict[str, _Line] = field(default_factory=dict)
    rules: list[_Line] = field(default_factory=list)
    """The default is the last."""
    notes: list[str] = field(default_factory=list)

    def parts(self, key: str, absent: Any) -> Any:
        return (self.header[key].parts or absent) if key in self.header else absent

    def line_of(self, key: str) -> int:
        return self.header.get(key, self.rules[0]).number


@contextmanager
def _on_line(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Line {number}: {error}") from None


def parse_conditions(text: str, schema: Any = None) -> tuple[Condition, ...]:
    """Conditions joined by `and`, such as `x > 3 and c == 'a'`, checked against `schema` if given."""
    _require_text(text)
    tests = read(" ".join(text.splitlines()), "conditions")
    if schema is None:
        return checks.checked_conditions(tests, _literal_types(tests))
    return checks.checked_conditions(tests, schema_types(schema, {test.column for test in tests}))


def parse_model(text: str, schema: Any = None) -> RuleModel:
    _require_text(text)
    document = _read_document(text)
    label = _label_name(document)
    tests = [test for line in document.rules for test in line.parts.conditions or ()]
    given = None if schema is None else schema_types(schema, {label, *(test.column for test in tests)})
    label_type, classes = _classes(document, (given or {}).get(label))
    with _on_line(document.line_of("conflicts")):
        conflicts, measure = (word and word.lower() for word in document.parts("conflicts", ("first", None)))
        checks.require_conflicts(conflicts, measure)
    scope = _Scope(_column_types(document, tests, given), label_type, classes, conflicts, given)
    *rules, default = [scope.rule(line) for line in document.rules]
    table_counts, weight, rows, check = document.parts("counts", (None,) * 4)
    with _on_line(document.line_of("counts")):
        table_counts, rows = scope.counts(table_counts), rows and int(checks.checked_amount(rows))
    model = RuleModel(
        label=label,
        label_type=label_type,
        classes=tuple(classes),
        columns=scope.types,
        rules=tuple(rules),
        default=default.label,
        default_counts=default.decided,
        default_assumed=default.assumed,
        default_comment=default.comment,
        conflicts=conflicts,
        vote_measure=measure,
        table_counts=table_counts,
        weight=weight,
        counted_rows=rows,
        comment="\n".join(line.comment for line in document.header.values() if line.comment),
        training=Training("written", notes=tuple(document.notes)) if document.notes else None,
    )
    return model if check == fingerprint(model) else without_counts(model)


def _require_text(text: Any) -> None:
    if not isinstance(text, str):
        raise InputError(f"Rules are parsed from text, not from {type(text).__name__}.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"Rule text is limited to {MAX_CHARACTERS:,} characters, and has {len(text):,}.")


def _read_document(text: str) -> _Document:
    document = _Document()
    comments: list[str] = []
    seen: dict[str, int] = {}
    for number, raw in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), start=1):
        line = raw.strip()
        keyed = _KEY.match(line)
        key, body = (keyed[1], line[keyed.end() :].strip()) if keyed else ("", line)
        if line.startswith("#"):
            comments.append(line[1:])
        elif key.lower() == "note":
            document.notes.append(visible(body))
        elif line:
            with _on_line(number):
                key = _add_line(document, number, key, body, comments)
                if key and seen.setdefault(key, number) != number:
                    raise InputError(f"{key!r} is already used on line {seen[key]}.")
            comments = []
    if DEFAULT_ID not in seen:
        last = document.rules[-1].number if document.rules else 1
        raise InputError(f"Line {last}: The rules must end with a default, such as: ELSE 'other'")
    default = document.rules.pop()
    document.rules.append(_Line(default.number, "", default.parts, "\n".join([default.comment, *comments])))
    return document


def _add_line(document: _Document, number: int, key: str, body: str, comments: list[str]) -> str:
    """Returns the key that the line uses up, if any."""
    is_header = key.lower() in HEADER_KEYS
    *parts, trailing = read(body, key.lower() if is_header else "rule")
    comment = "\n".join([*comments, trailing[1:]] if trailing else comments)
    if is_header:
        document.header[key.lower()] = _Line(number, key, parts, comment)
        return key.lower()
    if document.rules and document.rules[-1].parts.conditions is None:
        raise InputError("No rule can follow the default (ELSE). Move it above.")
    if len(document.rules) > checks.MAX_RULES:
        raise InputError(f"A model holds at most {checks.MAX_RULES:,} rules.")
    document.rules.append(_Line(number, key, parts[0], comment))
    if parts[0].conditions is not None:
        return key and checks.checked_id(key)
    if key.lower() not in ("", DEFAULT_ID):
        raise InputError(f"The default's id is always {DEFAULT_ID!r}, not {key!r}.")
    return DEFAULT_ID


def _label_name(document: _Document) -> str:
    label = document.parts("label", (None,))[0]
    for line in document.rules:
        name = line.parts.label_name
        label = name if label is None else label
        if name not in (None, label):
            raise InputError(f"Line {line.number}: The label is {label!r}, not {name!r}.")
    return "label" if label is None else label


def _classes(document: _Document, given: ColumnType | None) -> tuple[ColumnType, dict[Value, Value]]:
    labels = [line.parts.label for line in document.rules]
    (listed,) = document.parts("classes", [None])
    declared = document.parts("label", (None, None))[1]
    with _on_line(document.line_of("label")):
        label_type = type_named(declared or given or literal_type(listed or labels, is_label=True))
        checks.require_type("label", label_type)
    if listed is None:
        found: set[Any] = set()
        for line in document.rules:
            with _on_line(line.number):
                found.update(checks.checked_classes([line.parts.label], label_type))
        listed = sorted(found)
    with _on_line(document.line_of("classes")):
        return label_type, {label: label for label in checks.checked_classes(listed, label_type)}


def _literal_types(tests: Iterable[Condition]) -> dict[str, ColumnType]:
    literals: dict[str, list[Value]] = defaultdict(list)
    for test in tests:
        literals[test.column] += test.values
    return {column: literal_type(values) for column, values in literals.items()}


def _column_types(
    document: _Document, tests: list[Condition], given: dict[str, ColumnType] | None
) -> dict[str, ColumnType]:
    if "columns" not in document.header:
        return _literal_types(tests) if given is None else given
    declared: dict[str, ColumnType] = {}
    with _on_line(document.line_of("columns")):
        for name, spelling in document.header["columns"].parts[0]:
            if name in declared:
                raise InputError(f"Column {name!r} is listed twice.")
            declared[name] = type_named(spelling)
            checks.require_type(name, declared[name])
    return (given or {}) | declared


@dataclass(frozen=True)
class _Scope:
    """What the header and the schema say, for checking each rule."""

    types: dict[str, ColumnType]
    label_type: ColumnType
    classes: dict[Value, Value]
    conflicts: str
    schema: dict[str, ColumnType] | None

    def rule(self, line: _Line) -> Rule:
        written: WrittenRule = line.parts
        with _on_line(line.number):
            if written.weight is not None and (self.conflicts != "weighted" or written.conditions is None):
                raise InputError("WEIGHT belongs on an IF rule, under the header line `conflicts: weighted`.")
            for word in written.statistics.keys() - _STATISTICS:
                raise InputError(f"Expected {' or '.join(_STATISTICS)}, but found {word!r}.")
            for test in written.conditions or ():
                self._require_column(test)
            covered, decided, assumed = (self.counts(written.statistics.get(word)) for word in _STATISTICS)
            return Rule(
                checks.checked_conditions(written.conditions or (), self.types),
                checks.checked_class(written.label, self.label_type, self.classes),
                line.key,
                covered or decided,
                decided,
                assumed,
                None if written.weight is None else checks.checked_amount(written.weight),
                line.comment,
            )

    def counts(self, by_class: ByClass | None) -> ClassCounts | None:
        if by_class is None:
            return None
        counts = {as_type(label, self.label_type): checks.checked_amount(count) for label, count in by_class}
        return tuple(counts.get(label, 0) for label in self.classes)

    def _require_column(self, test: Condition) -> None:
        name = test.column
        if self.schema is None:
            if name not in self.types:
                raise InputError(
                    f"There is no column {name!r} in the header.{suggestion(name, self.types)}"
                    " To use a new column, add it and its type to the `columns:` line."
                )
        elif name not in self.schema:
            raise InputError(f"The schema has no column {name!r}.{suggestion(name, self.schema)}")
        elif test.values and kind(self.schema[name]) != kind(self.types[name]):
            raise InputError(
                f"Column {name!r} is {self.types[name]} in the header but {self.schema[name]} in the schema."
            )
