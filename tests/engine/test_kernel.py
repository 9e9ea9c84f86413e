"""Every question that `Rows` answers, against plain numpy on seeded random tables."""

import numpy as np
import pytest

from sparkrules.binning.binning import Layout
from sparkrules.binning.literals import ABOVE, AT_MOST, IN, IS_NULL, NOT_IN, NOT_NULL, Literal, simplify
from sparkrules.engine.block import Block
from sparkrules.engine.filters import CoveredBy, Uncovered
from sparkrules.engine.hashing import first_occurrences
from sparkrules.engine.matching import CHUNK
from sparkrules.engine.rows import MemoryRows
from sparkrules.engine.splits import GROW, PRUNE, Side
from sparkrules.engine.statistics.coverage import RuleCounts, Unshared, class_totals
from sparkrules.engine.statistics.histograms import Histograms
from sparkrules.engine.statistics.near_misses import (
    NO_FACTORS,
    AsList,
    NearMissCounts,
    errors_by_class,
    near_miss_starts,
)
from sparkrules.engine.statistics.prefixes import Prefixes
from sparkrules.engine.statistics.sample import Draw, share_out

ROWS = CHUNK + 500
COLUMNS, BINS, CLASSES = 4, 6, 3
LAYOUT = Layout(np.arange(COLUMNS + 1) * BINS, np.tile(np.arange(BINS), COLUMNS), CLASSES)


class Table:
    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.codes = rng.integers(0, [BINS] * COLUMNS + [CLASSES], (ROWS, COLUMNS + 1)).astype(np.uint16)
        self.labels, self.weights = self.codes[:, -1], rng.integers(1, 9, ROWS)
        self.block = Block.of(self.codes, weights=self.weights)
        self.rows = MemoryRows(LAYOUT, self.block)
        # More rules than one machine word holds, and some that share their first literals.
        self.rules = [tuple(random_literal(rng) for _ in range(rng.integers(3, 6))) for _ in range(66)]
        self.rules += [(*self.rules[-1][:2], random_literal(rng)), self.rules[-1][:1]]
        self.met = np.array([self.meets(rule) for rule in self.rules])

    def meets(self, rule):
        met = np.ones(len(self.codes), bool)
        for column, op, listed in rule:
            code = self.codes[:, column]
            test = {
                AT_MOST: code <= max(listed, default=0),
                ABOVE: code > max(listed, default=0),
                IN: np.isin(code, listed),
                NOT_IN: ~np.isin(code, listed),
                NOT_NULL: True,
            }
            met &= code == 0 if op == IS_NULL else test[op] & (code > 0)
        return met

    def by_class(self, chosen):
        return np.bincount(self.labels[chosen], self.weights[chosen], CLASSES).tolist()


def random_literal(rng):
    op = int(rng.integers(6))
    count = 0 if op >= IS_NULL else 1 if op <= ABOVE else rng.integers(1, 4)
    codes = tuple(sorted(rng.choice(np.arange(1, BINS - 1), count, replace=False).tolist()))
    return Literal(int(rng.integers(COLUMNS)), op, codes)


@pytest.fixture(scope="module", params=range(3))
def table(request):
    return Table(request.param)


def totals(rows):
    return class_totals(rows).tolist()


def test_histograms_count_the_covered_rows(table):
    histograms = table.rows.aggregate(Histograms(table.rules)).reshape(-1, COLUMNS, BINS, CLASSES)
    for met, histogram in zip(table.met, histograms, strict=True):
        for column in range(COLUMNS):
            expected = [table.by_class(met & (table.codes[:, column] == code)) for code in range(BINS)]
            assert histogram[column].tolist() == expected


def test_a_list_is_counted_alone_as_first_match_and_unshared(table):
    first = np.vstack([table.met, np.ones(len(table.codes), bool)]).argmax(axis=0)
    covered, decided = table.rows.aggregate(RuleCounts(table.rules))
    assert covered.tolist() == [table.by_class(met) for met in table.met]
    assert decided.tolist() == [table.by_class(first == rule) for rule in range(len(table.rules) + 1)]
    unshared = np.array([table.by_class(met & (table.met.sum(axis=0) == 1)) for met in table.met])
    assert table.rows.aggregate(Unshared(table.rules, 0)).tolist() == [[p, a + b] for p, a, b in unshared]


def test_elimination_removes_the_covered_rows_or_one_class_of_them(table):
    covered = table.met[:9].any(axis=0)
    assert totals(table.rows.select(Uncovered(table.rules[:9]))) == table.by_class(~covered)
    assert totals(table.rows.select(Uncovered(table.rules[:9], 1))) == table.by_class(
        ~covered | (table.labels != 1)
    )


def test_prefixes_agree_with_the_sides_of_the_split(table):
    first, other, unless = table.rules[0], table.rules[5], table.rules[1:5]
    rules = [first, first[:1] + other, other, first]  # Only the first two share their first literal.
    for rule, counts in zip(rules, table.rows.aggregate(Prefixes(rules, 2, 77, unless)), strict=True):
        for length in range(1, len(rule) + 1):
            for side in (GROW, PRUNE):
                a, b, p = totals(
                    table.rows.select(Side(77, side))
                    .select(Uncovered(unless))
                    .select(CoveredBy(rule[:length]))
                )
                assert counts[length - 1, side].tolist() == [p, a + b]


@pytest.mark.parametrize("multiplicity", [1, 5, 50])
def test_a_split_divides_copies_two_to_one(table, multiplicity):
    merged = MemoryRows(LAYOUT, Block.of(np.repeat(table.codes, multiplicity, axis=0)).merged())
    growing, pruning = (sum(totals(merged.select(Side(3, side)))) for side in (GROW, PRUNE))
    assert growing + pruning == multiplicity * len(table.codes)
    assert growing / (growing + pruning) == pytest.approx(2 / 3, abs=0.03)


def test_a_rule_alone_counts_the_rows_that_each_column_keeps_out(table):
    labels = np.arange(len(table.rules)) % CLASSES
    histograms, covered, *_ = table.rows.aggregate(
        NearMissCounts(table.rules, errors_by_class([*labels, -1], np.arange(CLASSES)))
    )
    starts = near_miss_starts(LAYOUT, table.rules)
    for position, rule in enumerate(table.rules):
        assert covered[position].tolist() == table.by_class(table.met[position])
        for column in range(COLUMNS):
            kept_out = table.meets([test for test in rule if test.column != column]) & ~table.met[position]
            by_class = table.by_class(kept_out)
            own, _, _, rest = histograms[starts[position, column] : starts[position, column + 1]].sum(axis=0)
            assert (own, own + rest) == (by_class[labels[position]], sum(by_class))


def test_near_misses_give_the_gain_of_freeing_any_column(table):
    labels = np.arange(len(table.rules)) % CLASSES
    losses, as_list = errors_by_class([*labels, 0], np.arange(CLASSES)), AsList(NO_FACTORS, additions=True)
    histograms = table.rows.aggregate(NearMissCounts(table.rules, losses, as_list)).histograms
    starts = near_miss_starts(LAYOUT, table.rules, additions=True)

    def right(met):
        first = np.vstack([met, np.ones(len(table.codes), bool)]).argmax(axis=0)
        return table.weights[np.append(labels, 0)[first] == table.labels].sum()

    for position in (0, 30, 65, 67):
        for column in range(COLUMNS):
            freed, deleted = table.met.copy(), table.met.copy()
            freed[position] = table.meets([test for test in table.rules[position] if test.column != column])
            deleted[position] = False
            gained, _, lost, _ = histograms[starts[position, column] : starts[position, column + 1]].sum(
                axis=0
            )
            assert gained - lost == right(freed) - right(deleted)


def test_the_widest_untested_columns_go_uncounted_when_an_answer_would_be_huge():
    sizes = [10_000, 5, 10_000, 9_000]
    layout = Layout(np.cumsum([0, *sizes]), np.concatenate(list(map(np.arange, sizes))), 2)
    rule = (Literal(2, IN, (1,)),)
    assert np.diff(near_miss_starts(layout, [rule] * 100, additions=True)[0]).tolist() == sizes
    assert np.diff(near_miss_starts(layout, [rule] * 400, additions=True)[0]).tolist() == [
        0,
        5,
        10_000,
        9_000,
    ]
    assert np.diff(near_miss_starts(layout, [rule])[0]).tolist() == [0, 0, 10_000, 0]


def test_a_sample_is_the_same_however_the_rows_are_divided(table):
    draw = Draw(np.array([[40, 5], [0, 30], [ROWS, 7]]), 5, table.rules[:20])
    whole = table.rows.aggregate(draw)
    halves = [MemoryRows(LAYOUT, table.block.take(np.arange(start, ROWS, 2))) for start in (1, 0)]
    merged = draw.merge(*(half.aggregate(draw) for half in halves))
    for name in ("codes", "weights", "multiplicity"):
        np.testing.assert_array_equal(getattr(merged.block, name), getattr(whole.block, name))
    assert merged.totals.tolist() == whole.totals.tolist()
    assert np.bincount(whole.strata)[[0, 1, 2, 3, 5]].tolist() == [40, 5, 0, 30, 7]


def test_rows_with_equal_keys_are_merged_only_if_they_are_equal():
    kept, place = first_occurrences(np.array([[1], [2], [1]], np.uint16), np.zeros(3, np.uint64))
    assert (kept.tolist(), place.tolist()) == ([0, 1], [0, 1, 0])


def test_quotas_pass_on_what_a_small_class_cannot_use():
    assert share_out(100, np.array([10, 500, 70])).tolist() == [10, 45, 45]
    assert share_out(100, np.array([10, 20])).tolist() == [10, 20]


def test_simplifying_a_rule_keeps_its_rows(table):
    for rule, met in zip(table.rules, table.met, strict=True):
        assert not met.any() or (table.meets(simplify(rule)) == met).all()
