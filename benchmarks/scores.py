"""Printing learners' scores on real tables, and judging them against a peer's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from benchmarks.comparison import SCORE_HEADINGS, Score, Scores, compare, mean_score
from benchmarks.learners import CLASSIFIERS, COMPACT_SEEDS, cross_validate
from benchmarks.report import Table, Target, Verdicts, paragraph
from benchmarks.run import Run
from benchmarks.tables import RealTable
from benchmarks.timing import workers


class Goals(NamedTuple):
    accuracy: Target | None = None
    size_ratio: Target | None = None
    macro_f1: Target | None = None


def listed(learner: str, tables: Iterable[str], scores: Iterable[Score]) -> Scores:
    """Prints each table's score as it comes."""
    rows, found = Table(f"Table: {learner}", *SCORE_HEADINGS), {}
    for name, score in zip(tables, scores, strict=True):
        found[name] = score
        rows.row(name, *score)
    return found


def cross_validated(run: Run, tables: Sequence[RealTable]) -> dict[str, Scores]:
    """Every chosen learner on every table."""
    names, learners = [table.name for table in tables], run.chosen_learners(CLASSIFIERS)
    paragraph(
        f"From pandas, with default options, {run.processes} fit(s) at a time. Predictions are pooled over "
        f"the folds; size and seconds are per fit. compact is a mean of {run.seeds or COMPACT_SEEDS} seed(s)."
    )
    jobs = [(learner, table) for learner in learners for table in tables]
    with workers(run.processes) as pool:
        scores: Iterator[Score] = pool.map(partial(cross_validate, seeds=run.seeds), *zip(*jobs, strict=True))
        return {learner: listed(learner, names, islice(scores, len(names))) for learner in learners}


def summarize(learners: Mapping[str, Scores], jrip: Scores) -> None:
    headings = "Mean accuracy", "Points over JRip", "Macro-F1 points over JRip", "Size / JRip's"
    rows = Table("Learner", "Tables", *headings, "Seconds, one fit per table")
    for learner, scores in learners.items():
        mean, (tables, *against) = mean_score(scores.values()), compare(scores, jrip)
        rows.row(learner, tables, mean.accuracy, *against, mean.seconds * len(scores))


def judge(verdicts: Verdicts, pair: str, ours: Scores, peer: Scores, goals: Goals) -> None:
    if not ours.keys() & peer.keys():
        return
    found = compare(ours, peer)
    figures = {
        "accuracy, points over": found.accuracy,
        "size ratio": found.size_ratio,
        "macro-F1, points over": found.macro_f1,
    }
    for (name, figure), goal in zip(figures.items(), goals, strict=True):
        if goal is not None:
            verdicts.judge(f"{pair}, {found.tables} tables: {name}", figure, goal)
