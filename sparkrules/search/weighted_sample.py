"""A sample made to stand for the table, in the coarse codes that the search works with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparkrules.binning.literals import Conjunction
from sparkrules.core.compiled import compiled
from sparkrules.engine.block import Block
from sparkrules.engine.rows import MemoryRows
from sparkrules.engine.statistics.coverage import ListCounts, RuleCounts
from sparkrules.engine.statistics.sample import Draw, share_out
from sparkrules.search.objective import Objective
from sparkrules.search.rule_list import RuleList

_USUAL_ROWS, _MOST_VALUES = 100_000, 30_000_000
_SPARE_BITS = 1
_ONE_ROW = 2**20
_LARGEST_SHARE_OF_ONE_ROW = 0.01


@dataclass(frozen=True)
class WeightedSample:
    objective: Objective
    block: Block
    """In fine codes. Its weights are effective rows, in fixed point, whatever weights the user gave."""
    codes: np.ndarray
    weights: np.ndarray
    """As the objective weighs the sampled rows."""
    inverse_probability: np.ndarray
    """Per row, how many rows of the table it stands for."""
    true_weights: np.ndarray
    """The weight of those rows, with no class weights."""

    @property
    def is_whole(self) -> bool:
        return _is_whole(self.inverse_probability)

    @property
    def labels(self) -> np.ndarray:
        return self.codes[:, -1]

    @cached_property
    def unit(self) -> float:
        """A sampled row is one effective row, however many it stands for."""
        sought = self.objective.is_sought[self.labels]
        inverse_probability = (
            np.average(self.inverse_probability[sought], weights=self.weights[sought])
            if sought.any()
            else 1.0
        )
        return self.objective.unit * float(inverse_probability)

    def search_weights(self, fp_cost: float, heaviest: float) -> np.ndarray:
        """In effective rows. Weights are clipped at `heaviest`, lest the search fit single rows."""
        target = self.objective.table.target
        fp_costs = 1.0 if target is None else np.where(self.labels == target, 1.0, fp_cost)
        most = heaviest * self.unit / self.objective.unit / np.minimum(fp_costs, 1)
        return self.weights * fp_costs * np.minimum(self.inverse_probability, most) / self.unit

    @cached_property
    def downsampling_ratio(self) -> float:
        """How many times more rows a negative stands for than a positive, where they are sampled best."""
        negatives = self.inverse_probability[~self.objective.is_sought[self.labels]]
        return float(negatives.min() / self.unit * self.objective.unit) if len(negatives) else 1.0

    def rows_uncovered_and_covered(self, rules: Sequence[Conjunction]) -> tuple[np.ndarray, np.ndarray]:
        """Generous estimates of the table's rows, by class."""
        rows = np.ceil(self.block.multiplicity * self.inverse_probability).astype(np.int64)
        decided = self._count(Block.of(self.block.codes, weights=rows), rules).decided
        unseen = int(10 * self.inverse_probability.max())
        return decided[-1] + unseen, decided[:-1].sum(axis=0) + unseen

    def decided(self, found: RuleList) -> np.ndarray:
        """Effective rows in the sample, by rule and class."""
        return self._count(self.block, found.rules).decided / _ONE_ROW

    def covered(self, found: RuleList) -> np.ndarray:
        return self._count(self.block, found.rules).covered / _ONE_ROW

    def estimated(self, rules: Sequence[Conjunction]) -> np.ndarray:
        """The table's effective rows, by deciding rule and class."""
        weights = self.weights * self.inverse_probability / self.objective.unit * _ONE_ROW
        return (
            self._count(Block.of(self.block.codes, weights=weights.astype(np.int64)), rules).decided
            / _ONE_ROW
        )

    def beats_chance(self, found: RuleList) -> bool:
        """A tiny table proves nothing, but a very short list without an error is still the answer."""
        decided = self.decided(found)
        errors = decided.sum() - decided[np.arange(len(decided)), [*found.labels, found.default]].sum()
        totals = decided.sum(axis=0)
        is_short = sum(map(len, found.rules)) <= max(len(totals) - 1, (totals.sum() - totals.max()) / 4)
        is_exact_and_short = errors < 1e-6 and is_short
        return bool(is_exact_and_short or self.significant(found).any() or self._significant_together(found))

    def significant(self, found: RuleList) -> np.ndarray:
        """Per rule, whether it tells more bits about the sampled labels than it takes to write."""
        counts = self._count(self.block, found.rules)
        totals = counts.decided.sum(axis=0) / _ONE_ROW
        verdicts = [
            information(covered[label], covered.sum(), totals[label], totals.sum()) > self._bits(rule)
            for rule, label, covered in zip(found.rules, found.labels, counts.covered / _ONE_ROW, strict=True)
        ]
        return np.array(verdicts, bool)

    def _significant_together(self, found: RuleList) -> bool:
        """Whether the uncovered rows differ significantly, though no single rule does."""
        decided = self.decided(found)
        left, totals = decided[-1], decided.sum(axis=0)
        told = information(left[found.default], left.sum(), totals[found.default], totals.sum())
        # Any order of the rules leaves the same rows, so the bits that give the order are not needed.
        return told > sum(map(self._bits, found.rules)) - math.log2(math.factorial(len(found.rules)))

    def _bits(self, rule: Conjunction) -> float:
        conditions = sum(self.objective.literal_bits[literal.column] * literal.size for literal in rule)
        return conditions + math.log2(self.objective.table.binning.classes) + _SPARE_BITS

    def _count(self, block: Block, rules: Sequence[Conjunction]) -> ListCounts:
        return MemoryRows(self.objective.table.binning.layout, block).aggregate(RuleCounts(rules))


def draw(
    objective: Objective,
    size: int | None,
    uncovered: np.ndarray,
    covered: np.ndarray | int,
    salt: int,
    rules: Sequence[Conjunction],
) -> WeightedSample:
    """Equally many rows of each stratum, as far as the guesses of each class's rows say that it has them."""
    objective.table.progress.stage("sampling")
    sizes = np.stack(np.broadcast_arrays(uncovered, covered), axis=1)
    layout = objective.table.binning.layout
    size = size or min(_USUAL_ROWS, _MOST_VALUES // layout.columns)
    block, strata, totals = objective.table.rows.aggregate(Draw(share_out(size, sizes), salt, rules, sizes))
    weights = block.effective_weights.astype(float)
    inverse_probability = (totals / np.maximum(np.bincount(strata, weights, len(totals)), 1))[strata]
    if not _is_whole(inverse_probability):
        # Duplicates are drawn together, and a row with very many must not swamp its stratum.
        most = np.maximum(np.bincount(strata, block.multiplicity) * _LARGEST_SHARE_OF_ONE_ROW, 1)[strata]
        weights *= np.where(inverse_probability > 2, np.minimum(most / block.multiplicity, 1), 1)
        inverse_probability = (totals / np.maximum(np.bincount(strata, weights, len(totals)), 1))[strata]
    effective_rows = np.maximum(
        block.multiplicity * (block.effective_weights / block.weights * _ONE_ROW), 1
    ).astype(np.int64)
    codes = _coarsened(block.codes, layout.offsets, layout.coarse)
    return WeightedSample(
        objective,
        Block.of(block.codes, weights=effective_rows, multiplicity=block.multiplicity),
        codes,
        weights * objective.factors[codes[:, -1]],
        inverse_probability,
        block.weights * inverse_probability,
    )


def _is_whole(inverse_probability: np.ndarray) -> bool:
    return bool(inverse_probability.max(initial=1) < 1 + 1e-9)


def information(p: float, covered: float, positives: float, rows: float) -> float:
    """The bits saved by sending the covered rows' labels apart from the others'."""

    def bits(hits: float, among: float) -> float:
        return sum(-part * math.log2(part / among) for part in (hits, among - hits) if part > 1e-9)

    return bits(positives, rows) - bits(p, covered) - bits(positives - p, rows - covered)


@compiled
def _coarsened(codes: np.ndarray, offsets: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    result = codes.copy()
    for row in range(len(codes)):
        for column in range(len(offsets) - 1):
            result[row, column] = coarse[offsets[column] + codes[row, column]]
    return result
