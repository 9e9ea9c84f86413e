"""Fitting and scoring 10 million planted rows from Parquet, against MLlib's tree and a bare scan."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from benchmarks.learners import make_learner
from benchmarks.peers.mllib import fit_tree
from benchmarks.report import Verdicts, at_least, at_most, paragraph
from benchmarks.run import Run, write_nowhere
from benchmarks.timing import timed, with_busy_cores

_ROWS = 10_000_000
_SCORED_RULES = 50
_TURNS = 3
_OURS, _TREE = "CompactRules", "MLlib's tree with its indexers"


def measure(run: Run) -> None:
    paragraph(
        f"One warm JVM. Scoring uses {_SCORED_RULES} planted rules, and writes every input column and every "
        "output to `noop`: for MLlib, the prediction and the probability."
    )
    table, verdicts = run.planted(_ROWS), Verdicts()
    frame = run.read(table)
    fits = {
        _OURS: lambda: make_learner("compact").fit(run.read(table)),
        _TREE: lambda: fit_tree(run.read(table)),
    }
    fitted, fit = _best_in_turns(fits, verdicts)
    verdicts.judge("CompactRules, times faster than MLlib", fit[_TREE] / fit[_OURS], at_least(3))

    model = run.planted(_ROWS, rules=_SCORED_RULES).model().recount(run.read(run.warm_up_table))
    outputs = [*frame.columns, "prediction", "probability"]
    scoring = {
        "Scan": lambda: write_nowhere(frame),
        "MLlib's pipeline": lambda: write_nowhere(fitted[_TREE].transform(frame).select(outputs)),
        "transform": lambda: write_nowhere(model.transform(frame)),
        "evaluate": lambda: model.evaluate(frame).accuracy,
    }
    scan, pipeline, transform, evaluate = _best_in_turns(scoring, verdicts)[1].values()
    verdicts.judge("transform, times faster than MLlib's pipeline", pipeline / transform, at_least(2))
    verdicts.judge("transform / scan", transform / scan, at_most(1.5))
    verdicts.judge("evaluate / transform", evaluate / transform, at_most(2))


def _best_in_turns(
    work: Mapping[str, Callable[[], Any]], verdicts: Verdicts
) -> tuple[dict[str, Any], dict[str, float]]:
    """The JVM is still compiling during a first full run, and taking turns shares out the machine's noise."""
    results, cores, times = {}, {}, {name: [] for name in work}
    for _ in range(_TURNS):
        for name, job in work.items():
            (results[name], seconds), cores[name] = with_busy_cores(partial(timed, job))
            times[name].append(seconds)
    for name, taken in times.items():
        verdicts.judge(f"{name}: seconds (of {', '.join(f'{each:.1f}' for each in taken)})", min(taken))
        verdicts.judge(f"{name}: cores busy in the last turn", cores[name])
    return results, {name: min(taken) for name, taken in times.items()}
