"""The set of rules that a row meets, as bits in Spark columns, and what is read from those bits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import add

from sparkrules.model.scoring.plan import Plan, method_groups, number_at, own_method
from sparkrules.model.sql.dialects import call, joined

_RULES_PER_MASK = 60
# Bits are read several at a time through a table of every combination, which keeps a vote's plan small.
_RULES_PER_TABLE = 6


def _total(terms: Sequence[str]) -> str:
    return joined(" + ", [own_method(joined(" + ", group)) for group in method_groups(terms)])


@dataclass(frozen=True)
class Masks:
    """Methods give SQL. A rule is known by its position."""

    columns: list[str]
    rules: int

    @classmethod
    def added(cls, plan: Plan, tests: Sequence[str]) -> Masks:
        bits = [f"IF({test},{1 << index % _RULES_PER_MASK}L,0L)" for index, test in enumerate(tests)]
        starts = range(0, len(bits), _RULES_PER_MASK)
        return cls(plan.add([_total(bits[start : start + _RULES_PER_MASK]) for start in starts]), len(tests))

    def any_of(self, rules: Iterable[int]) -> str:
        bits: dict[str, int] = defaultdict(int)
        for rule in rules:
            bits[self.columns[rule // _RULES_PER_MASK]] |= 1 << rule % _RULES_PER_MASK
        return joined(" OR ", [f"({column} & {wanted}L) <> 0" for column, wanted in bits.items()])

    def count(self) -> str:
        return joined(" + ", ["0", *(f"bit_count({column})" for column in self.columns)])

    def first(self) -> str:
        """The first rule met, or the number of rules if none is."""
        lowest_bits = [
            f"IF({mask} = 0, {self.rules}, {index * _RULES_PER_MASK} + bit_count(({mask} & -{mask}) - 1))"
            for index, mask in enumerate(self.columns)
        ]
        return call("least", lowest_bits or ["0"])

    def array(self) -> str:
        return f"array({', '.join([*self.columns, '0L'])})"

    @staticmethod
    def has(array: str, rule: str) -> str:
        """For a rule whose position is itself in a column."""
        return f"shiftright({array}[{rule} DIV {_RULES_PER_MASK}], {rule} % {_RULES_PER_MASK}) & 1 = 1"

    def total(self, amounts: Mapping[int, int]) -> str:
        """The sum of the amounts of the rules met."""
        return _total(self._look_ups(amounts, add, 0))

    def least(self, amounts: Mapping[int, int], none: int) -> str:
        """The least amount of the rules met, or `none`, which is above them all."""
        groups = method_groups(self._look_ups(amounts, min, none))
        return call("least", [own_method(call("least", group)) for group in groups])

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
            column, shift = divmod(run[0], _RULES_PER_MASK)
            bits = f"CAST(shiftright({self.columns[column]},{shift}) & {len(table) - 1} AS INT)"
            terms.append(number_at(table, "BIGINT", bits))
        return terms
