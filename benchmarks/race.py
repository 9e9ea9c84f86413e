"""Fit times of a peer and of our learners on the same rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from benchmarks.comparison import SCORE_HEADINGS, Outcome, Scores, pooled
from benchmarks.learners import fit
from benchmarks.report import Table, paragraph
from benchmarks.scores import listed
from benchmarks.tables import Split
from benchmarks.timing import fastest


def peer_times(peer: str, splits: Mapping[str, Split], outcomes: Iterable[Outcome]) -> Scores:
    paragraph("Fit time only, with fold 0 held out. Our learners run alone, from pandas, already compiled.")
    return listed(peer, splits, (pooled([outcome]) for outcome in outcomes))


def our_times(learner: str, splits: Mapping[str, Split], peer: Scores) -> Scores:
    rows, scores = Table(f"Table: {learner}", "Training rows", *SCORE_HEADINGS, "Times faster"), {}
    for name, split in splits.items():
        score = scores[name] = pooled([fit(learner, split, fastest)])
        rows.row(name, len(split.train), *score, peer[name].seconds / score.seconds)
    return scores
