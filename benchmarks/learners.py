"""Our learners by name, and their fits from pandas."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

import sparkrules
from benchmarks.comparison import Outcome, Score, mean_score, pooled
from benchmarks.tables import LABEL, RealTable, Split
from benchmarks.timing import timed
from sparkrules.options import LEARNERS as CLASS_NAMES

LEARNERS: dict[str, tuple[str, dict[str, str]]] = {
    **{name: (name, {}) for name in CLASS_NAMES if name != "covering"},
    "compact": ("compact", {"objective": "errors"}),
    "tiers": ("compact", {"objective": "log_loss"}),
    **{search: ("covering", {"search": search}) for search in ("top-down", "bottom-up")},
}
RANKERS = ("tiers", "scorecard")
"""These need two classes or a target."""
CLASSIFIERS = [name for name in LEARNERS if name not in RANKERS]
COMPACT_SEEDS = 3
_WARM_UP_ROWS = 600


def make_learner(name: str, **options: Any) -> Any:
    learner, fixed = LEARNERS[name]
    return getattr(sparkrules, CLASS_NAMES[learner])(label=LABEL, progress=False, **fixed, **options)


def learner_arguments(name: str, **options: str) -> list[str]:
    """The same choice on the command line."""
    learner, fixed = LEARNERS[name]
    return [f"--{option}={value}" for option, value in {"algorithm": learner, **fixed, **options}.items()]


def target_for(name: str, target: str) -> dict[str, str]:
    """The option that lets a learner take more than two classes."""
    return {"target": target} if name in RANKERS else {}


def fit(name: str, split: Split, clock: Callable = timed, **options: Any) -> Outcome:
    """Only the fit is timed."""
    warm_up(name)
    model, seconds = clock(lambda: make_learner(name, **options).fit(split.train))
    predicted = model.transform(split.test)["prediction"]
    return Outcome(split.test[LABEL].to_numpy(str), predicted.to_numpy(str), model.size, seconds)


def cross_validate(name: str, table: RealTable, seeds: int | None = None, **options: Any) -> Score:
    """The default learner's score is a mean over seeds."""
    count, splits = (seeds or COMPACT_SEEDS) if name == "compact" else 1, table.splits()
    return mean_score(
        pooled([fit(name, split, seed=seed, **options) for split in splits]) for seed in range(count)
    )


@cache
def warm_up(name: str) -> None:
    """Compiles or loads the kernels, once in each process."""
    make_learner(name, **target_for(name, "2")).fit(warm_up_frame(_WARM_UP_ROWS))


def warm_up_frame(rows: int) -> pd.DataFrame:
    """Numbers, categories, missing values and three noisy classes, to reach most of a learner's code."""
    rng = np.random.default_rng(0)
    number, count, category = rng.normal(size=rows), rng.poisson(5, rows), rng.choice(list("abcdef"), rows)
    level = number + count / 3 + np.isin(category, ["a", "d"]) + rng.normal(0, 0.3, rows)
    number[::50] = np.nan
    label = np.digitize(level, [2, 3]).astype(str)
    return pd.DataFrame({"number": number, "count": count, "category": category, LABEL: label})
