"""The rules that rows meet, as native Spark expressions. Each rule is tested once per row."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import add
from typing import TYPE_CHECKING

import pyarrow as pa

from sparkrules.frames.protocol import ALL_RULES, Columns, Frame, Matches
from sparkrules.frames.spark.expressions import Sql
from sparkrules.frames.sql.text import backticked, call, joined, spark_text

if TYPE_CHECKING:
    from sparkrules.frames.spark.frame import SparkFrame

_RULES_PER_MASK = 60
# Bits are read several at a time through a table of every combination, which keeps a vote's plan small.
_RULES_PER_TABLE = 6
# A row that one step decides skips the tests of the later steps, but each step deepens the plan.
_MAX_STEPS = 6
# The JVM does not compile a method of over 8,000 bytes, and a comparison takes about 100.
_COMPARISONS_PER_METHOD = 48


class SparkMatches:
    """Held as bits in long columns, the masks. `first` alone can do without them."""

    def __init__(self, frame: SparkFrame, tests: Sequence[str], masks: Sequence[Sql] | None = None) -> None:
        self._frame, self._tests, self._made = frame, tests, masks

    @property
    def _masks(self) -> Sequence[Sql]:
        if self._made is None:
            bits = [f"IF({test},{1 << at % _RULES_PER_MASK}L,0L)" for at, test in enumerate(self._tests)]
            starts = range(0, len(bits), _RULES_PER_MASK)
            self._made = self._frame.let(*(_total(bits[start : start + _RULES_PER_MASK]) for start in starts))
        return self._made

    def first(self) -> Sql:
        none = len(self._tests)
        if self._made is not None:
            lowest_bits = [
                f"IF({mask} = 0, {none}, {index * _RULES_PER_MASK} + bit_count(({mask} & -{mask}) - 1))"
                for index, mask in enumerate(self._made)
            ]
            return self._frame.let(call("least", lowest_bits or ["0"]))[0]
        groups = _method_groups([f"WHEN {test} THEN {position}" for position, test in enumerate(self._tests)])
        first, skip, per_step = Sql("0"), "", max(1, math.ceil(len(groups) / _MAX_STEPS))
        for start in range(0, len(groups), per_step):
            cases = (f"CASE {skip} {' '.join(group)} ELSE {none} END" for group in groups[start:][:per_step])
            (first,) = self._frame.let(call("least", list(map(_own_method, cases))))
            skip = f"WHEN {first} < {none} THEN {first}"
        return first

    def any_of(self, rules: Iterable[int]) -> Sql:
        bits: dict[int, int] = defaultdict(int)
        for rule in rules:
            bits[rule // _RULES_PER_MASK] |= 1 << rule % _RULES_PER_MASK
        return Sql(
            f"({joined(' OR ', [f'({self._masks[at]} & {wanted}L) <> 0' for at, wanted in bits.items()])})"
        )

    def count(self) -> Sql:
        return self._frame.functions.sum([0, *(f"bit_count({mask})" for mask in self._masks)])

    def total(self, amounts: Mapping[int, int]) -> Sql:
        return Sql(f"({_total(self._look_ups(amounts, add, 0)) or '0L'})")

    def least(self, amounts: Mapping[int, int], none: int) -> Sql:
        groups = _method_groups(self._look_ups(amounts, min, none))
        return Sql(call("least", [_own_method(call("least", group)) for group in groups] or [str(none)]))

    def listed(self, ids: Sequence[str]) -> Sql:
        met = (f"IF({self.any_of([rule])}, {spark_text(rule_id)}, NULL)" for rule, rule_id in enumerate(ids))
        return Sql(f"array_compact(CAST(array({', '.join(met)}) AS ARRAY<STRING>))")

    def collapsed(self, keys: Columns, sums: Columns) -> tuple[Frame, Matches, Columns]:
        """Deciding a row and listing its rules are dear, and are then done once per set of rules."""
        masks = {f"mask{index}": mask for index, mask in enumerate(self._masks)}
        frame = self._frame.group({**masks, **keys}, sums)
        matches = SparkMatches(frame, self._tests, [Sql(name) for name in masks])
        return frame, matches, {name: Sql(backticked(name)) for name in (*keys, *sums)}

    def sums_by_rule(self, keys: Columns, row_keys: Columns, sums: Columns, limit: int) -> pa.Table:
        frame, masks = self._frame, f"array({', '.join(map(str, [*self._masks, '0L']))})"
        array, *per_row = frame.let(masks, *row_keys.values())
        (rule,) = frame.let(f"explode(sequence({ALL_RULES}, {len(self._tests) - 1}))")
        bit = f"shiftright({array}[{rule} DIV {_RULES_PER_MASK}], {rule} % {_RULES_PER_MASK}) & 1"
        columns = {"rule": rule, **keys}
        for name, key in zip(row_keys, per_row, strict=True):
            columns[name] = frame.functions.where(rule == ALL_RULES, key, ALL_RULES)
        entries = frame.select({**columns, **sums}, where=f"IF({rule} = {ALL_RULES}, true, {bit} = 1)")
        keys, sums = ({name: Sql(backticked(name)) for name in names} for names in (columns, sums))
        return entries.group(keys, sums).collect(limit + 1)

    def _look_ups(
        self, amounts: Mapping[int, int], combine: Callable[[int, int], int], none: int
    ) -> list[str]:
        runs = defaultdict(list)
        for rule in sorted(amounts):
            runs[rule // _RULES_PER_TABLE].append(rule)
        terms = []
        for run in runs.values():
            table = [none]
            for rule in range(run[0], run[-1] + 1):
                table += [combine(entry, amounts.get(rule, none)) for entry in table]
            mask, shift = divmod(run[0], _RULES_PER_MASK)
            bits = f"shiftright({self._masks[mask]},{shift}) & {len(table) - 1}"
            terms.append(str(self._frame.functions.take(table, bits)))
        return terms


def _total(terms: Sequence[str]) -> str:
    return joined(" + ", [_own_method(joined(" + ", group)) for group in _method_groups(terms)])


def _own_method(number: str) -> str:
    """The same numeric expression, in a form that Spark compiles as a Java method of its own.

    Spark generates a single method for a stage, and one too large to compile runs many times slower.
    But an expression that occurs twice gets its own method, and is still worked out once.
    """
    return f"least({number}, {number})"


def _method_groups(terms: Sequence[str]) -> list[list[str]]:
    """The terms in runs that are each small enough for one method."""
    groups: list[list[str]] = []
    room = 0
    for term in terms:
        comparisons = 1 + term.count(" AND ") + min(term.count(", "), _COMPARISONS_PER_METHOD // 2)
        if comparisons > room:
            groups.append([])
            room = _COMPARISONS_PER_METHOD
        groups[-1].append(term)
        room -= comparisons
    return groups
