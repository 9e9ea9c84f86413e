"""Making a rule more general for as long as its judge approves."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sparkrules.counting.rows import Rows
from sparkrules.learners.covering.judge import Judge
from sparkrules.learners.rules.found import Found
from sparkrules.learners.rules.widenings import Widenings, generalise


def widened(rows: Rows, judge: Judge, rules: Sequence[Found], prior: np.ndarray) -> list[Found]:
    """Drops or widens conditions while the rule stays acceptable, and gets better or not evidently worse.

    `judge` and `prior` are of the rules' one class.
    """

    def choose(steps: Widenings) -> tuple[np.ndarray, list[np.ndarray]]:
        after, before = judge.tallies(steps.after), judge.tallies(steps.before)
        scores, margin = judge.scores(after, prior), after.p - after.n
        is_no_loss = ~judge.is_worth(before, after.sides, steps.columns) & (margin >= before.p - before.n)
        is_better = scores > judge.scores(before, prior)
        keys = [~is_better, np.where(is_better, -scores, 0), -margin, ~steps.is_drop]
        return judge.is_accurate(after) & (is_better | is_no_loss), keys

    return generalise(judge.table.binning, rows, rules, choose, thresholds=True)
