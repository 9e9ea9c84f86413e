"""A model as plain data: the JSON it shows, and the rows of its Parquet file.

docs/model-format.md describes both. Every later release must read what this one writes.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Any

import pyarrow as pa

from sparkrules.core.errors import InputError
from sparkrules.core.names import SET_OPS
from sparkrules.core.rules import DEFAULT_ID, Condition, Rule
from sparkrules.core.terms import tested_type
from sparkrules.core.types import FLOATS, INTEGERS, ColumnType, Value, is_number
from sparkrules.core.values import from_plain_text, json_value, plain_text
from sparkrules.formats.storage.migrations import from_format_1
from sparkrules.formats.text.printing import statement
from sparkrules.models.conditions import Columns
from sparkrules.models.model import AnyModel, Model, Training

FORMAT_VERSION = 2

Record = dict[str, Any]

_SETTINGS = (
    "label",
    "label_type",
    "columns",
    "fields",
    "orders",
    "time_zone",
    "conflicts",
    "vote_measure",
    "weight",
    "counted_rows",
    "comment",
    "threshold",
    "search_cost",
)
_COUNTS = ("covered", "decided", "assumed")


def model_json(model: Model) -> str:
    *rules, default = [
        _rule_record(model, rule)
        | {
            "label": json_value(rule.label),
            "conditions": [_json_condition(condition) for condition in rule.conditions],
        }
        for rule in model.rules_and_default
    ]
    document = {
        "format_version": FORMAT_VERSION,
        **_header(model, json_value),
        "rules": rules,
        "default": default,
    }
    return json.dumps(document, indent=2, ensure_ascii=False, default=str)


def _json_condition(condition: Condition) -> Record:
    values = [json_value(value) for value in condition.values]
    return {
        "column": condition.column,
        "op": condition.op,
        "value": values if condition.op in SET_OPS else next(iter(values), None),
    }


def _header(model: Model, encode: Callable[[Value], Any]) -> Record:
    return {name: getattr(model, name) for name in _SETTINGS} | {
        "classes": [encode(label) for label in model.classes],
        "positive": None if model.positive is None else encode(model.positive),
        "table_counts": model.table_counts,
        "training": model.training and asdict(model.training),
    }


def _rule_record(model: Model, rule: Rule) -> Record:
    counts = {name: getattr(rule, name) for name in _COUNTS}
    return {
        "id": rule.id,
        "text": statement(model, rule),
        **counts,
        "weight": rule.weight,
        "points": rule.points,
        "comment": rule.comment,
    }


def _stored_label_type(label_type: ColumnType) -> pa.DataType:
    """Dates and decimals are stored as text, which no reader rebases or rounds."""
    if label_type in INTEGERS:
        return pa.int64()
    return pa.float64() if label_type in FLOATS else pa.bool_() if label_type == "boolean" else pa.string()


def file_schema(label_type: ColumnType) -> pa.Schema:
    text, number = pa.string(), pa.float64()
    condition = pa.struct([("column", text), ("op", text), ("values", pa.list_(text)), ("number", number)])
    return pa.schema(
        [
            ("position", pa.int32()),
            ("id", text),
            ("label", _stored_label_type(label_type)),
            ("text", text),
            ("conditions", pa.list_(condition)),
            *((name, pa.list_(number)) for name in _COUNTS),
            ("weight", number),
            ("points", pa.int32()),
            ("comment", text),
            ("format_version", pa.int32()),
            ("model", text),
            ("checksum", text),
        ]
    )


def to_table(model: Model) -> pa.Table:
    """A row per rule and one for the default, which also carries the header and the checksum."""
    schema = file_schema(model.label_type)
    as_text = schema.field("label").type == pa.string()
    rows = [
        _rule_record(model, rule)
        | {
            "position": position,
            "label": plain_text(rule.label) if as_text else rule.label,
            "conditions": [
                _stored_condition(one, tested_type(one.column, model.inputs)) for one in rule.conditions
            ],
            "format_version": FORMAT_VERSION,
        }
        for position, rule in enumerate(model.rules_and_default, start=1)
    ]
    rows[-1]["model"] = json.dumps(_header(model, plain_text), default=str)
    rows[-1]["checksum"] = _checksum(pa.Table.from_pylist(rows, schema).to_pylist())
    return pa.Table.from_pylist(rows, schema)


def _stored_condition(condition: Condition, column_type: ColumnType) -> Record:
    values = [plain_text(value) for value in condition.values]
    number = float(values[0]) if len(values) == 1 and is_number(column_type) else None
    return {"column": condition.column, "op": condition.op, "values": values, "number": number}


def _checksum(rows: list[Record]) -> str:
    unsigned = [{name: value for name, value in row.items() if name != "checksum"} for row in rows]
    return hashlib.sha256(json.dumps(unsigned, sort_keys=True).encode()).hexdigest()


def from_table(model_class: type[AnyModel], table: pa.Table) -> AnyModel:
    """Raises InputError, or whatever reading a field of the wrong shape raises."""
    if "format_version" not in table.column_names or not table.num_rows:
        raise InputError("it holds no rules")
    version = table["format_version"][0].as_py()
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"it has format version {version}, and this release reads up to version {FORMAT_VERSION}."
            " A newer model needs a newer sparkrules"
        )
    rows = sorted(table.to_pylist(), key=lambda row: row["position"])
    if rows[-1]["id"] != DEFAULT_ID or rows[-1]["checksum"] != _checksum(rows):
        raise InputError("it is incomplete or was altered: its checksum does not match")
    header = json.loads(rows[-1]["model"])
    *rules, default = [_rule(row, header) for row in rows]
    positive = header.get("positive")
    if version == 1:
        rules = [from_format_1(rule, header["columns"]) for rule in rules]
    return model_class(
        **{name: header[name] for name in _SETTINGS if name in header},  # Format 1 lacks some.
        positive=None if positive is None else from_plain_text(positive, header["label_type"]),
        classes=tuple(from_plain_text(label, header["label_type"]) for label in header["classes"]),
        table_counts=header["table_counts"],
        training=header["training"] and _training(header["training"]),
        rules=tuple(rules),
        default=default.label,
        base_points=default.points,
        default_counts=default.decided,
        default_assumed=default.assumed,
        default_comment=default.comment,
    )


def _rule(row: Record, header: Record) -> Rule:
    conditions, columns = [], Columns(header["columns"], header.get("fields", {}))
    for condition in row["conditions"]:
        values = [from_plain_text(text, columns.type_of(condition["column"])) for text in condition["values"]]
        conditions.append(Condition.of(condition["column"], condition["op"], values))
    label = from_plain_text(plain_text(row["label"]), header["label_type"])
    return Rule(
        tuple(conditions),
        label,
        points=row.get("points"),
        **{name: row[name] for name in ("id", *_COUNTS, "weight", "comment")},
    )


def _training(record: Record) -> Training:
    known: Record = {field.name: record[field.name] for field in fields(Training) if field.name in record}
    known.update({name: tuple(value) for name, value in known.items() if isinstance(value, list)})
    return Training(**known)
