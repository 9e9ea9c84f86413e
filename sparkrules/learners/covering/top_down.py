"""General to specific: start from the empty rule, add literals, and keep a beam of the best few."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sparkrules.binning.candidates import NEW_COLUMN, NEW_OP, PARENT, list_candidates
from sparkrules.binning.literals import ABOVE, Conjunction
from sparkrules.core import measures
from sparkrules.engine.filters import CoveredBy
from sparkrules.engine.rows import Rows
from sparkrules.engine.statistics.coverage import RuleCounts
from sparkrules.engine.statistics.histograms import Histograms
from sparkrules.learners.covering.evaluator import CandidateCounts, Evaluator, preference, widened
from sparkrules.search.edits import literal_at, plain
from sparkrules.search.passes import batches
from sparkrules.search.rule_list import Found
from sparkrules.search.trace import CANDIDATES_SHOWN, Trace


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

    evaluator: Evaluator
    trace: Trace
    beam_width: int

    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        best = self._best(rows, self.evaluator.seen(prior))
        if not self.evaluator.evidence:
            return best
        if best is None and self.evaluator.measure is not measures.foil_gain:
            # Most measures lead into small corners, where no further condition has the rows to prove itself.
            self.trace.note("  nothing acceptable; trying again by FOIL gain")
            by_gain = replace(self, evaluator=replace(self.evaluator, measure=measures.foil_gain))
            best = by_gain._best(rows, self.evaluator.seen(prior))
        return best and self._widened(rows, best, prior)

    def _widened(self, rows: Rows, best: Found, prior: np.ndarray) -> Found:
        """An early literal was chosen before the later ones narrowed the rule, and may be too tight now."""
        evaluator, of_class = self.evaluator, self.evaluator.of_class(best.label)
        wider = widened(rows, of_class, [best], of_class.seen(prior))[0]
        if wider == best:
            return best
        if (
            evaluator.significance < 1
        ):  # Steps that are each no evident loss can add up to an insignificant rule.
            found = evaluator.counts_of(evaluator.seen(rows.aggregate(RuleCounts([wider.rule])).covered))
            if not evaluator.is_significant(found, evaluator.seen(prior))[0]:
                return best
        self.trace.rule("  widened to", wider.rule, wider.p, wider.n)
        return wider

    def _best(self, rows: Rows, prior: np.ndarray) -> Found | None:
        table, best = self.evaluator.table, None
        beam = [Member((), Found((), -1, 0, 0), prior, 0.0, False)]
        shared: Conjunction = ()
        while beam:
            # All later rules keep the literals that the whole beam has, so other rows need no more reading.
            common = tuple(t for t in beam[0].found.rule if all(t in other.found.rule for other in beam))
            if new := tuple(literal for literal in common if literal not in shared):
                rows, shared = rows.select(CoveredBy(new)), common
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
            for batch in batches(beam, self.evaluator.table.binning.layout, len(prior))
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
        evaluator, binning = self.evaluator, self.evaluator.table.binning
        histograms = rows.aggregate(Histograms([member.found.rule for member in beam], evaluator.target))
        candidates, found, scores = self._improvements(histograms, beam, prior)
        lengths = np.array([len(member.found.rule) + 1 for member in beam])[candidates[:, PARENT]]
        is_acceptable = evaluator.accepts(found, lengths, prior)
        members: dict[frozenset, Member] = {}

        def add(index: int) -> None:
            parent, column, op, code = candidates[index].tolist()
            literal = literal_at(
                binning, column, op, code, histograms[parent, binning.layout.bins_of(column)]
            )
            rule = plain((*beam[parent].found.rule, literal))
            p, n, score = int(found.p[index]), int(found.n[index]), float(scores[index])
            rank = (-score, -p / (p + n), -p - n, column)
            candidate = Found(rule, evaluator.label(found.slots[index]), p, n)
            member = Member(rank, candidate, found.counts[index], score, bool(is_acceptable[index]))
            members.setdefault(frozenset(rule), member)

        order = _distinct_best(candidates, found, scores, is_acceptable)
        for index in order:
            if len(members) == max(self.beam_width, CANDIDATES_SHOWN):
                break
            add(index)
        for index in order[is_acceptable[order]][:1]:
            add(index)
        return list(members.values())

    def _improvements(
        self, histograms: np.ndarray, beam: list[Member], prior: np.ndarray
    ) -> tuple[np.ndarray, CandidateCounts, np.ndarray]:
        """An acceptable rule grows only while the measure improves. Any other grows to become acceptable."""
        evaluator, binning = self.evaluator, self.evaluator.table.binning
        candidates, counts = list_candidates(histograms, binning.layout.offsets, binning.flags, True)
        found, wide = evaluator.counts_of(counts), np.array([member.counts for member in beam])
        wide_p = wide[candidates[:, PARENT], found.slots]
        parents = wide_p, wide.sum(axis=1)[candidates[:, PARENT]] - wide_p
        kept = np.flatnonzero(
            evaluator.is_large_enough(found) & evaluator.is_worth(found, parents, candidates[:, NEW_COLUMN])
        )
        candidates, found = candidates[kept], found.take(kept)
        if (
            evaluator.measure is measures.foil_gain
        ):  # The gain of a step, so a rule scores the sum of its steps.
            scores = np.concatenate(
                [
                    member.score
                    + evaluator.scores(found.take(candidates[:, PARENT] == parent), member.counts)
                    for parent, member in enumerate(beam)
                ]
            )
        else:
            scores = evaluator.scores(found, prior)
        to_beat = np.array([member.score if member.is_acceptable else -np.inf for member in beam])
        kept = np.flatnonzero(scores > to_beat[candidates[:, PARENT]])
        return candidates[kept], found.take(kept), scores[kept]


def _distinct_best(
    candidates: np.ndarray, found: CandidateCounts, scores: np.ndarray, is_acceptable: np.ndarray
) -> np.ndarray:
    """Best first. One column's thresholds make nearly one rule, so only the best in each direction stays."""
    if not len(candidates):
        return np.empty(0, int)
    is_first = candidates[:, NEW_OP] > ABOVE
    for field in (PARENT, NEW_COLUMN, NEW_OP):
        is_first[1:] |= candidates[1:, field] != candidates[:-1, field]
    is_first[0] = True
    starts, run = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    leads = scores == np.maximum.reduceat(scores, starts)[run]
    leads |= is_acceptable & (scores == scores.max(where=is_acceptable, initial=-np.inf))
    kept = np.flatnonzero(leads)
    return kept[preference(scores[kept], found.take(kept), candidates[kept, NEW_COLUMN])]
