"""CompactRules on shuffled labels, which should give no rules."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.learners import make_learner
from benchmarks.report import Table, Verdicts, at_most
from benchmarks.run import Run
from benchmarks.tables import LABEL


def measure(run: Run) -> None:
    rows, found = Table("Table", "Rows", "Rules, by shuffle"), []
    for name, frame in _frames(run):
        counts = [_rules_in_noise(frame, seed) for seed in run.planted_seeds]
        rows.row(name, len(frame), ", ".join(map(str, counts)))
        found += counts
    Verdicts().judge(f"Fits that gave a rule, of {len(found)}", sum(map(bool, found)), at_most(0))


def _frames(run: Run) -> Iterator[tuple[str, pd.DataFrame]]:
    for rows in (1000, 100_000, 1_000_000):
        yield "planted", run.planted(rows).split().train
    for table in run.chosen_tables():
        yield table.name, table.split().train


def _rules_in_noise(frame: pd.DataFrame, seed: int) -> int:
    shuffled = frame.assign(**{LABEL: np.random.default_rng(seed).permutation(frame[LABEL].to_numpy())})
    return len(make_learner("compact").fit(shuffled).rules)
