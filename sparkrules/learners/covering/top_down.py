"""General to specific: start from the empty rule, add literals, and keep a beam of the best few."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sparkrules import measures
from sparkrules.binning.literals import ABOVE, Conjunction
from sparkrules.counting.rows import Rows
from sparkrules.learners.covering.judge import Judge, Tallies, preference
from sparkrules.learners.covering.widening import widened
from sparkrules.learners.rules.batches import batches
from sparkrules.learners.rules.found import Found
from sparkrules.learners.rules.refinements import NEW_COLUMN, NEW_OP, PARENT, literal_at, plain, refinements
from sparkrules.learners.trace import CANDIDATES_SHOWN, Trace


class Member(NamedTuple):
    rank: tuple[float, ...]
    """The lowest is preferred. The last entry, the column, only breaks ties within a step."""
    found: Found
    counts: np.ndarray
    score: float
    is_acceptable: bool


@dataclass(frozen=True)
class TopDown:
    """A step of the whole beam is one pass."""

    judge: Judge
    trace: Trace
    beam_width: int

    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        best = self._best(rows, self.judge.seen(prior))
        if not self.judge.evidence:
            return best
        if best is None and self.judge.measure is not measures.foil_gain:
            # Most measures lead into small corners, where no further condition has the rows to prove itself.
            self.trace.note("  nothing acceptable; trying again by FOIL gain")
            by_gain = replace(self, judge=replace(self.judge, measure=measures.foil_gain))
            best = by_gain._best(rows, self.judge.seen(prior))
        return best and self._widened(rows, best, prior)

    def _widened(self, rows: Rows, best: Found, prior: np.ndarray) -> Found:
        """An early literal was chosen before the later ones narrowed the rule, and may be too tight now."""
        judge, of_class = self.judge, self.judge.of_class(best.label)
        wider = widened(rows, of_class, [best], of_class.seen(prior))[0]
        if wider == best:
            return best
        if judge.significance < 1:  # Steps that are each no evident loss can add up to an insignificant rule.
            found = judge.tallies(judge.seen(rows.count_rules([wider.rule]).covered))
            if not judge.is_significant(found, judge.seen(prior))[0]:
                return best
        self.trace.rule("  widened to", wider.rule, wider.p, wider.n)
        return wider

    def _best(self, rows: Rows, prior: np.ndarray) -> Found | None:
        table, best = self.judge.table, None
        beam = [Member((), Found((), -1, 0, 0), prior, 0.0, False)]
        shared: Conjunction = ()
        while beam:
            # All later rules keep the literals that the whole beam has, so other rows need no more reading.
            common = tuple(t for t in beam[0].found.rule if all(t in other.found.rule for other in beam))
            if new := tuple(test for test in common if test not in shared):
                rows, shared = rows.covered_by(new), common
            members = self._step(rows, beam, prior)
            leader = next((member for member in members if member.is_acceptable), None)
            if leader is not None and (best is None or leader.rank[:-1] < best.rank[:-1]):
                best = leader
            beam = [
                member
                for member in members[: self.beam_width]
                if member.found.n and len(member.found.rule) != table.options.max_conditions
            ]
        return None if best is None else best.found

    def _step(self, rows: Rows, beam: list[Member], prior: np.ndarray) -> list[Member]:
        """Best first, and each rule once, though parents in several batches lead to it."""
        refined = [
            member
            for batch in batches(beam, self.judge.table.binning.layout, len(prior))
            for member in self._refine(rows, batch, prior)
        ]
        distinct: dict[frozenset, Member] = {}
        for member in sorted(refined, key=lambda member: member.rank):
            distinct.setdefault(frozenset(member.found.rule), member)
        members = list(distinct.values())
        for member in members[:CANDIDATES_SHOWN]:
            self.trace.rule("    candidate", member.found.rule, member.found.p, member.found.n, member.score)
        return members

    def _refine(self, rows: Rows, beam: list[Member], prior: np.ndarray) -> list[Member]:
        """The best refinements, enough to fill the beam, and the best acceptable one."""
        judge, binning = self.judge, self.judge.table.binning
        histograms = rows.count_literals([member.found.rule for member in beam], judge.target)
        tests, found, scores = self._improvements(histograms, beam, prior)
        lengths = np.array([len(member.found.rule) + 1 for member in beam])[tests[:, PARENT]]
        is_acceptable = judge.accepts(found, lengths, prior)
        members: dict[frozenset, Member] = {}

        def add(index: int) -> None:
            parent, column, op, code = tests[index].tolist()
            test = literal_at(binning, column, op, code, histograms[parent, binning.layout.bins_of(column)])
            rule = plain((*beam[parent].found.rule, test))
            p, n, score = int(found.p[index]), int(found.n[index]), float(scores[index])
            rank = (-score, -p / (p + n), -p - n, column)
            candidate = Found(rule, judge.label(found.slots[index]), p, n)
            member = Member(rank, candidate, found.counts[index], score, bool(is_acceptable[index]))
            members.setdefault(frozenset(rule), member)

        order = _distinct_best(tests, found, scores, is_acceptable)
        for index in order:
            if len(members) == max(self.beam_width, CANDIDATES_SHOWN):
                break
            add(index)
        for index in order[is_acceptable[order]][:1]:
            add(index)
        return list(members.values())

    def _improvements(
        self, histograms: np.ndarray, beam: list[Member], prior: np.ndarray
    ) -> tuple[np.ndarray, Tallies, np.ndarray]:
        """An acceptable rule grows only while the measure improves. Any other grows to become acceptable."""
        judge, binning = self.judge, self.judge.table.binning
        tests, counts = refinements(histograms, binning.layout.offsets, binning.flags)
        found, wide = judge.tallies(counts), np.array([member.counts for member in beam])
        wide_p = wide[tests[:, PARENT], found.slots]
        parents = wide_p, wide.sum(axis=1)[tests[:, PARENT]] - wide_p
        kept = np.flatnonzero(
            judge.is_large_enough(found) & judge.is_worth(found, parents, tests[:, NEW_COLUMN])
        )
        tests, found = tests[kept], found.take(kept)
        if judge.measure is measures.foil_gain:  # The gain of a step, so a rule scores the sum of its steps.
            scores = np.concatenate(
                [
                    member.score + judge.scores(found.take(tests[:, PARENT] == parent), member.counts)
                    for parent, member in enumerate(beam)
                ]
            )
        else:
            scores = judge.scores(found, prior)
        to_beat = np.array([member.score if member.is_acceptable else -np.inf for member in beam])
        kept = np.flatnonzero(scores > to_beat[tests[:, PARENT]])
        return tests[kept], found.take(kept), scores[kept]


def _distinct_best(
    tests: np.ndarray, found: Tallies, scores: np.ndarray, is_acceptable: np.ndarray
) -> np.ndarray:
    """Best first. One column's thresholds make nearly one rule, so only the best in each direction stays."""
    if not len(tests):
        return np.empty(0, int)
    is_first = tests[:, NEW_OP] > ABOVE
    for field in (PARENT, NEW_COLUMN, NEW_OP):
        is_first[1:] |= tests[1:, field] != tests[:-1, field]
    is_first[0] = True
    starts, run = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    leads = scores == np.maximum.reduceat(scores, starts)[run]
    leads |= is_acceptable & (scores == scores.max(where=is_acceptable, initial=-np.inf))
    kept = np.flatnonzero(leads)
    return kept[preference(scores[kept], found.take(kept), tests[kept, NEW_COLUMN])]
