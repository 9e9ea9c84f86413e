"""CompactRules under both objectives, and Scorecard, on shuffled labels, which should give no rules."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.learners import RANKERS, make_learner, target_for
from benchmarks.report import Table, Verdicts, at_most
from benchmarks.run import Run
from benchmarks.tables import LABEL


def measure(run: Run) -> None:
    found = {learner: [] for learner in run.chosen_learners(["compact", *RANKERS])}
    rows = Table("Table", "Rows", *(f"{learner}: rules, by shuffle" for learner in found))
    for name, frame in _frames(run):
        counts = {one: [_rules_in_noise(one, frame, seed) for seed in run.planted_seeds] for one in found}
        rows.row(name, len(frame), *(", ".join(map(str, rules)) for rules in counts.values()))
        for learner, rules in counts.items():
            found[learner] += rules
    verdicts = Verdicts()
    for learner, rules in found.items():
        verdicts.judge(
            f"{learner}: fits that gave a rule, of {len(rules)}", sum(map(bool, rules)), at_most(0)
        )


def _frames(run: Run) -> Iterator[tuple[str, pd.DataFrame]]:
    for rows in (1000, 100_000, 1_000_000):
        yield "planted", run.planted(rows).split().train
    for table in run.chosen_tables():
        yield table.name, table.split().train


def _rules_in_noise(learner: str, frame: pd.DataFrame, seed: int) -> int:
    shuffled = frame.assign(**{LABEL: np.random.default_rng(seed).permutation(frame[LABEL].to_numpy())})
    commonest = frame[LABEL].value_counts().index
    return len(make_learner(learner, **target_for(learner, commonest[1])).fit(shuffled).rules)
