"""Bins of a categorical column: a code per known value, and a last one for all others."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.binning.features import Feature
from sparkrules.binning.literals import IN, IN_SET, MISSING, NOT_IN, NOT_IN_SET, Literal
from sparkrules.core import float32
from sparkrules.core.rules import Condition
from sparkrules.core.terms import EQUALITY, op_of
from sparkrules.core.types import ColumnType, Value, type_of_arrow
from sparkrules.frames.arrow.arrays import positions_in, require_utf8, without_negative_zero
from sparkrules.frames.long_texts import LONG_BYTES, LONGEST_PLAIN_TEXT

MAX_CATEGORIES = 10_000
"""Per column. Beyond it, the values that say least about the label share one bin."""
_MOST_LONG_TEXT_BYTES = 4 * 2**20
"""Per column, of the long texts that rules may name. Beyond it they are pooled likewise."""
_FEWEST_IDENTIFIERS = 20


@dataclass(frozen=True)
class CategoryBins:
    feature: Feature
    type: ColumnType
    values: pa.Array
    flags: np.ndarray
    distinct: int
    is_free_text: bool
    long_texts: Mapping[str, str] = field(default_factory=dict)
    """By digest."""

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def digests(self) -> list[str]:
        return self.values.filter(pa.array(_long_text_bytes(self.values) > 0)).to_pylist()

    @property
    def coarse(self) -> np.ndarray:
        return np.arange(len(self.flags))

    @property
    def possible_conditions(self) -> int:
        return len(self.values)

    def encode(self, values: pa.Array, out: np.ndarray) -> None:
        out[:] = positions_in(values, self.values) + 1
        if values.null_count:
            out[values.is_null().to_numpy(zero_copy_only=False)] = MISSING

    def conditions(self, literal: Literal) -> list[Condition]:
        return self.naming(tuple(map(self._value, literal.codes)), literal.op)

    def naming(self, listed: tuple[Value, ...], op: int) -> list[Condition]:
        one, many = ("==", "in") if op == IN else ("!=", "not in")
        ops = ["=="] if op_of(self.name) == EQUALITY else self.feature.ops
        if listed and many in ops and (len(listed) > 1 or one not in ops):
            return [Condition(self.name, many, listed)]
        return [Condition(self.name, one, value) for value in listed]

    def _value(self, code: int) -> Value:
        return self.as_written(self.values[code - 1].as_py())

    def as_written(self, value: Any) -> Value:
        return (
            float(float32.readings(value)[0]) if self.type == "float" else self.long_texts.get(value, value)
        )

    def describe(self) -> str:
        if not len(self.values):
            if self.is_free_text:
                return "unused: it is free text"
            return "unused: " + ("its values look like identifiers" if self.distinct else "it has no values")
        pooled = self.distinct - len(self.values)
        return f"categorical, {len(self.values)} values" + (
            f", and {pooled} rare ones pooled" if pooled else ""
        )


def fit_categories(
    feature: Feature, values: pa.Array, labels: np.ndarray, multiplicity: np.ndarray
) -> CategoryBins:
    encoded = without_negative_zero(values).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    indices = encoded.indices.fill_null(len(order)).to_numpy()
    rows = np.bincount(indices, multiplicity, len(order) + 1)[:-1]
    seen_once = np.count_nonzero(rows == 1)
    long_bytes = _long_text_bytes(encoded.dictionary)
    is_free_text = False
    if values.type == pa.binary():
        order = order[pc.not_equal(encoded.dictionary, LONG_BYTES).to_numpy(zero_copy_only=False)[order]]
    if seen_once >= max(_FEWEST_IDENTIFIERS, rows.sum() / 2):
        order = order[rows[order] > 1]
        is_free_text = bool(2 * np.count_nonzero(long_bytes[rows == 1]) > seen_once)
    if len(order) > MAX_CATEGORIES or long_bytes[order].sum() > _MOST_LONG_TEXT_BYTES:
        ranking = np.argsort(-_association(indices, labels, multiplicity)[order], kind="stable")
        sizes = long_bytes[order[ranking]]
        ranking = ranking[(sizes == 0) | (np.cumsum(sizes) <= _MOST_LONG_TEXT_BYTES)]
        order = order[np.sort(ranking[:MAX_CATEGORIES])]

    known = encoded.dictionary.take(order)
    require_utf8(known, feature.name)
    flags = np.array([feature.null_flags, *_flags(feature, known), 0])
    return CategoryBins(feature, type_of_arrow(values.type), known, flags, len(rows), is_free_text)


def _flags(feature: Feature, known: pa.Array) -> list[int]:
    ops = feature.ops
    if op_of(feature.name) == EQUALITY:
        return [(("==" if is_equal else "!=") in ops) << IN for is_equal in known.to_pylist()]
    if pa.types.is_boolean(known.type) and "==" in ops:
        return [1 << IN] * len(known)
    allowed = ("==" in ops or "in" in ops) << IN | ("!=" in ops or "not in" in ops) << NOT_IN
    return [allowed | ("in" in ops) * IN_SET | ("not in" in ops) * NOT_IN_SET] * len(known)


def _long_text_bytes(values: pa.Array) -> np.ndarray:
    """Per value, the length of the text that it is the digest of, or else 0."""
    sizes = np.zeros(len(values), np.int64)
    if values.type == pa.string():
        digests = np.flatnonzero(pc.binary_length(values).to_numpy() > LONGEST_PLAIN_TEXT)
        sizes[digests] = [int(digest.split()[0]) for digest in values.take(digests).to_pylist()]
    return sizes


def _association(indices: np.ndarray, labels: np.ndarray, multiplicity: np.ndarray) -> np.ndarray:
    """Per value, the log-likelihood ratio of its class mix against the table's."""
    prior = np.bincount(labels, multiplicity) / multiplicity.sum()
    pairs, pair_of_row = np.unique(indices.astype(np.int64) * len(prior) + labels, return_inverse=True)
    value, label = np.divmod(pairs, len(prior))
    rows = np.bincount(pair_of_row, multiplicity)
    return np.bincount(value, rows * np.log(rows / (np.bincount(value, rows)[value] * prior[label])))
