"""Specific to general: start from single positive rows, and drop or widen their conditions."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sparkrules.binning.candidates import Candidates
from sparkrules.binning.literals import ABOVE, AT_MOST, IN, IS_NULL, MISSING, NOT_IN, NOT_NULL, Conjunction
from sparkrules.counting.rows import Draw, Rows
from sparkrules.learners.covering.judge import Judge, Tallies, preference
from sparkrules.learners.covering.widening import widened
from sparkrules.learners.rules.found import Found
from sparkrules.learners.rules.refinements import plain
from sparkrules.learners.trace import CANDIDATES_SHOWN, Trace

LONGEST_START = 64
PROMISING_LITERALS = 3


class BottomUp:
    """A step of the whole batch of seeds is one pass."""

    def __init__(self, judge: Judge, trace: Trace, seeds: int, salts: Iterator[int]) -> None:
        self._judge, self._trace, self._seeds, self._salts = judge, trace, seeds, salts
        self._label = judge.labels[0]

    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        judge, prior = self._judge, self._judge.seen(prior)
        alone = judge.tallies(self._candidates.coverage(rows.count_literals(target=self._label)[0]))
        scores = judge.scores(alone, prior)
        described = [self._describe(seed, alone, scores) for seed in self._draw(rows, alone, scores, prior)]
        starts = self._shortened(rows, [rule for rule in described if rule], prior)
        rules = list(dict.fromkeys(widened(rows, judge, starts, prior)))
        return self._best(rules, prior) if rules else None

    def _best(self, rules: list[Found], prior: np.ndarray) -> Found | None:
        judge = self._judge
        found = judge.tallies(np.array([(rule.p, rule.n) for rule in rules]))
        scores = judge.scores(found, prior)
        order = preference(scores, found, np.array([min(t.column for t in rule.rule) for rule in rules]))
        for at in order[:CANDIDATES_SHOWN]:
            self._trace.rule("    candidate", rules[at].rule, found.p[at], found.n[at], scores[at])
        penalties = [sum(judge.penalties[test.column] for test in rule.rule) for rule in rules]
        is_acceptable = judge.accepts(found, np.array([len(rule.rule) for rule in rules]), prior, penalties)
        return next((rules[at] for at in order if is_acceptable[at]), None)

    def _draw(self, rows: Rows, alone: Tallies, scores: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """Half of the seeds meet a promising literal, so that a small group of positives is not missed."""
        penalties = self._judge.penalties[self._candidates.column]
        evident = np.flatnonzero(self._judge.stands_out(alone, prior, 1, penalties))
        best = evident[np.argsort(-scores[evident], kind="stable")[:PROMISING_LITERALS]]
        quotas = np.zeros((self._judge.table.binning.classes, 2), np.int64)
        promising = (self._seeds + 1) // 2 if len(best) else 0
        quotas[self._label] = self._seeds - promising, promising
        return rows.sample(
            Draw(quotas, next(self._salts), [(self._candidates[at],) for at in best])
        ).block.codes

    def _describe(self, seed: np.ndarray, alone: Tallies, scores: np.ndarray) -> Conjunction:
        """The tightest literals that the row meets, the best on its own first."""
        candidates = self._candidates
        op, code, own = candidates.op, candidates.code, seed[candidates.column]
        by_op = {AT_MOST: own <= code, ABOVE: own > code, IN: own == code, NOT_IN: own != code}
        holds = np.select([op == which for which in by_op], list(by_op.values()), True)
        met = np.flatnonzero(np.where(op == IS_NULL, own == MISSING, holds & (own != MISSING)))
        met = met[np.argsort((alone.p + alone.n)[met], kind="stable")]
        kinds = candidates.column[met] * (NOT_NULL + 1) + op[met]
        tightest = met[np.unique(kinds, return_index=True)[1]]
        has_value = np.isin(candidates.column[tightest], candidates.column[tightest[op[tightest] == IN]])
        tightest = tightest[~has_value | (op[tightest] == IN)]
        ranked = tightest[np.argsort(-scores[tightest], kind="stable")]
        longest = self._judge.table.options.max_conditions or LONGEST_START
        return tuple(candidates[index] for index in ranked[:longest])

    def _shortened(self, rows: Rows, rules: list[Conjunction], prior: np.ndarray) -> list[Found]:
        """No row is a near miss of a whole row's description. So its weakest conditions go first, at once."""
        if not rules:
            return []
        starts = []
        for rule, counts in zip(rules, rows.count_prefixes(rules, self._label, 0).sum(axis=2), strict=True):
            found = self._judge.tallies(counts[: len(rule)])
            order = preference(self._judge.scores(found, prior), found)
            last = order[self._judge.is_accurate(found)[order].argmax()]
            starts.append(Found(plain(rule[: last + 1]), self._label, *counts[last].tolist()))
        return list(dict.fromkeys(starts))

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates(self._judge.table.binning)
