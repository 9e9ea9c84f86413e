"""RIPPER for one class: grow a rule on two thirds of the rows, prune it on the rest, and repeat."""

from collections.abc import Iterator
from typing import NamedTuple

from sparkrules.binning.literals import Conjunction
from sparkrules.engine.rows import Rows
from sparkrules.engine.splits import GROW, PRUNE
from sparkrules.engine.statistics.coverage import Unshared
from sparkrules.engine.statistics.prefixes import Prefixes
from sparkrules.learners.ripper.growing import MIN_POSITIVES, Grower
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.description_length import exception_bits, rule_bits
from sparkrules.search.trace import Trace

SPARE_BITS = 64
FIRST_ATTEMPTS = 3
"""One unlucky split must not leave a small class without any rule."""


class Counts(NamedTuple):
    p: int
    n: int


class ClassTask(NamedTuple):
    label: int
    rows: Rows
    """Those that earlier classes' rules leave."""
    everything: Counts
    share: float
    """Of this class among itself and the later ones."""
    room: float
    """The most rules."""


class ClassRules:
    """The rules of one class, while they are being learned."""

    def __init__(self, table: BinnedTable, trace: Trace, splits: Iterator[int], task: ClassTask) -> None:
        self._table, self._trace, self._splits = table, trace, splits
        self._label, self._rows, self._everything, self._share, self._room = task
        self._possible = sum(column.possible_conditions for column in table.binning.columns)
        self._rules: list[Conjunction] = []
        self._covered = Counts(0, 0)

    def learn(self, optimizations: int) -> list[Conjunction]:
        self._cover(self._new_grower())
        for _ in range(optimizations if self._rules else 0):
            self._cover(self._optimize())
            self._delete_costly()
        if not optimizations:
            self._delete_costly()
        return self._rules

    def _new_grower(self) -> Grower:
        return Grower(self._table, self._trace, self._label, self._rows, self._splits)

    def _cover(self, grower: Grower) -> None:
        """Adds rules for the positives among the rows that are left."""
        lowest, failures = self._bits(self._rules, self._covered), 0
        while failures < (1 if self._rules else FIRST_ATTEMPTS) and len(self._rules) < self._room:
            if self._everything.p - self._covered.p < MIN_POSITIVES * self._table.unit:
                return
            self._table.progress.stage(
                f"growing rule {len(self._rules) + 1} for {self._trace.class_name(self._label)}"
            )
            rule, (p, n) = self._grow_and_prune(grower)
            covered = Counts(self._covered.p + p, self._covered.n + n)
            bits = self._bits([*self._rules, rule], covered)
            if p <= n or p + n < self._table.min_weight or bits > lowest + SPARE_BITS:
                self._trace.rule("rejected", rule, p, n, bits)
                failures += 1
                grower.split_again()
                continue
            self._trace.rule("added, and its rows removed", rule, p, n, bits)
            self._rules.append(rule)
            self._covered, lowest, failures = covered, min(lowest, bits), 0
            grower.remove(rule)

    def _grow_and_prune(self, grower: Grower) -> tuple[Conjunction, Counts]:
        grown = grower.grown()
        if not grown:
            return (), Counts(0, 0)
        prefixes = grower.left.aggregate(Prefixes([grown], self._label, grower.salt))[0].tolist()
        # Orders rules as (p - n) / (p + n) does; the added rows keep it defined where nothing is covered.
        unit = self._table.unit
        values = [(p + unit) / (p + n + 2 * unit) for _, (p, n) in prefixes]
        return self._pruned(grown, prefixes, values)

    def _pruned(self, grown: Conjunction, prefixes: list, values: list[float]) -> tuple[Conjunction, Counts]:
        """The prefix of highest value, the shortest of equals, and all that it covers."""
        length = values.index(max(values)) + 1
        if self._trace and length < len(grown):
            self._trace.rule("  pruned away", grown[length:], *prefixes[length - 1][PRUNE])
        return grown[:length], _both_sides(prefixes[length - 1])

    def _optimize(self) -> Grower:
        """Sets each rule against a replacement and a revision. The grower is left with the uncovered rows."""
        grower = self._new_grower()
        for position, rule in enumerate(self._rules):
            self._table.progress.stage(
                f"revising rule {position + 1} for {self._trace.class_name(self._label)}"
            )
            variants, later = [grower.grown(rule), grower.grown() or rule], self._rules[position + 1 :]
            counts = grower.left.aggregate(
                Prefixes(variants, self._label, grower.salt, unless=later)
            ).tolist()
            choices = [(rule, _both_sides(counts[0][len(rule) - 1]))]
            for variant, prefixes in zip(variants, counts, strict=True):
                choices.append(
                    self._pruned(variant, prefixes, [p - n for _, (p, n) in prefixes[: len(variant)]])
                )
            self._keep_cheapest(position, choices)
            grower.remove(self._rules[position])
        return grower

    def _keep_cheapest(self, position: int, choices: list[tuple[Conjunction, Counts]]) -> None:
        """Each choice comes with the rows that only it covers. The first is the present rule."""
        others = Counts(self._covered.p - choices[0][1].p, self._covered.n - choices[0][1].n)
        totals = [Counts(others.p + own.p, others.n + own.n) for _, own in choices]
        bits = [self._bits([rule], total) for (rule, _), total in zip(choices, totals, strict=True)]
        best = bits.index(min(bits))
        if best:
            self._trace.rule(f"rule {position + 1} becomes", choices[best][0], *choices[best][1])
        self._rules[position], self._covered = choices[best][0], totals[best]

    def _delete_costly(self) -> None:
        """Last to first, deletes each rule whose removal does not lengthen the description."""
        unshared = None
        for position in reversed(range(len(self._rules))):
            unshared = unshared or self._rows.aggregate(Unshared(self._rules, self._label)).tolist()
            rule, (p, n) = self._rules[position], unshared[position]
            rest = Counts(self._covered.p - p, self._covered.n - n)
            if self._bits([], rest) <= self._bits([rule], self._covered):
                self._trace.rule("deleted", rule, p, n)
                del self._rules[position]
                self._covered, unshared = rest, None

    def _bits(self, rules: list[Conjunction], covered: Counts) -> float:
        unit, (positives, negatives) = self._table.unit, self._everything
        theory = sum(rule_bits(self._table.binning.size(rule), self._possible) for rule in rules)
        inside = covered.p + covered.n
        outside, missed = positives + negatives - inside, positives - covered.p
        return theory + exception_bits(
            inside / unit, outside / unit, covered.n / unit, missed / unit, self._share
        )


def _both_sides(prefix: list[list[int]]) -> Counts:
    return Counts(prefix[GROW][0] + prefix[PRUNE][0], prefix[GROW][1] + prefix[PRUNE][1])
