"""Specific to general: start from single positive rows, and drop or widen their conditions."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sparkrules.binning.candidates import Candidates
from sparkrules.binning.literals import IN, NOT_NULL, Conjunction
from sparkrules.engine.rows import Rows
from sparkrules.engine.statistics.histograms import Histograms
from sparkrules.engine.statistics.prefixes import Prefixes
from sparkrules.engine.statistics.sample import Draw
from sparkrules.learners.covering.evaluator import CandidateCounts, Evaluator, preference, widened
from sparkrules.search.edits import plain
from sparkrules.search.rule_list import Found
from sparkrules.search.trace import CANDIDATES_SHOWN, Trace

LONGEST_START = 64
PROMISING_LITERALS = 3


class BottomUp:
    """A step of the whole batch of seeds is one pass."""

    def __init__(self, evaluator: Evaluator, trace: Trace, seeds: int, salts: Iterator[int]) -> None:
        self._evaluator, self._trace, self._seeds, self._salts = evaluator, trace, seeds, salts
        self._label = evaluator.labels[0]

    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        evaluator, prior = self._evaluator, self._evaluator.seen(prior)
        alone = evaluator.counts_of(
            self._candidates.coverage(rows.aggregate(Histograms(target=self._label))[0])
        )
        scores = evaluator.scores(alone, prior)
        described = [self._describe(seed, alone, scores) for seed in self._draw(rows, alone, scores, prior)]
        starts = self._shortened(rows, [rule for rule in described if rule], prior)
        rules = list(dict.fromkeys(widened(rows, evaluator, starts, prior)))
        return self._best(rules, prior) if rules else None

    def _best(self, rules: list[Found], prior: np.ndarray) -> Found | None:
        evaluator = self._evaluator
        found = evaluator.counts_of(np.array([(rule.p, rule.n) for rule in rules]))
        scores = evaluator.scores(found, prior)
        order = preference(scores, found, np.array([min(t.column for t in rule.rule) for rule in rules]))
        for at in order[:CANDIDATES_SHOWN]:
            self._trace.rule("    candidate", rules[at].rule, found.p[at], found.n[at], scores[at])
        penalties = [sum(evaluator.penalties[literal.column] for literal in rule.rule) for rule in rules]
        is_acceptable = evaluator.accepts(
            found, np.array([len(rule.rule) for rule in rules]), prior, penalties
        )
        return next((rules[at] for at in order if is_acceptable[at]), None)

    def _draw(self, rows: Rows, alone: CandidateCounts, scores: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """Half of the seeds meet a promising literal, so that a small group of positives is not missed."""
        penalties = self._evaluator.penalties[self._candidates.column]
        significant = np.flatnonzero(self._evaluator.stands_out(alone, prior, 1, penalties))
        best = significant[np.argsort(-scores[significant], kind="stable")[:PROMISING_LITERALS]]
        quotas = np.zeros((self._evaluator.table.binning.classes, 2), np.int64)
        promising = (self._seeds + 1) // 2 if len(best) else 0
        quotas[self._label] = self._seeds - promising, promising
        return rows.aggregate(
            Draw(quotas, next(self._salts), [(self._candidates[at],) for at in best])
        ).block.codes

    def _describe(self, seed: np.ndarray, alone: CandidateCounts, scores: np.ndarray) -> Conjunction:
        """The tightest literals that the row meets, the best on its own first."""
        candidates = self._candidates
        offsets, op = self._evaluator.table.binning.layout.offsets, candidates.op
        histogram = np.zeros((offsets[-1], 1), np.int64)
        histogram[offsets[:-1] + seed[:-1]] = 1
        met = np.flatnonzero(candidates.coverage(histogram))
        met = met[np.argsort((alone.p + alone.n)[met], kind="stable")]
        kinds = candidates.column[met] * (NOT_NULL + 1) + op[met]
        tightest = met[np.unique(kinds, return_index=True)[1]]
        has_value = np.isin(candidates.column[tightest], candidates.column[tightest[op[tightest] == IN]])
        tightest = tightest[~has_value | (op[tightest] == IN)]
        ranked = tightest[np.argsort(-scores[tightest], kind="stable")]
        longest = self._evaluator.table.options.max_conditions or LONGEST_START
        return tuple(candidates[index] for index in ranked[:longest])

    def _shortened(self, rows: Rows, rules: list[Conjunction], prior: np.ndarray) -> list[Found]:
        """No row is a near miss of a whole row's description. So its weakest conditions go first, at once."""
        if not rules:
            return []
        starts = []
        for rule, counts in zip(
            rules, rows.aggregate(Prefixes(rules, self._label, 0)).sum(axis=2), strict=True
        ):
            found = self._evaluator.counts_of(counts[: len(rule)])
            order = preference(self._evaluator.scores(found, prior), found)
            last = order[self._evaluator.is_accurate(found)[order].argmax()]
            starts.append(Found(plain(rule[: last + 1]), self._label, *counts[last].tolist()))
        return list(dict.fromkeys(starts))

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates(self._evaluator.table.binning)
