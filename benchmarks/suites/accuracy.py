"""Each learner on the data folder's tables, against the results in peers.csv."""

from benchmarks.comparison import recorded_scores
from benchmarks.report import Verdicts, at_least, at_most, under
from benchmarks.run import Run
from benchmarks.scores import Goals, cross_validated, judge, summarize

_NEAR_JRIP = {"JRip": Goals(at_least(-3))}
_GOALS = {
    "compact": {"JRip": Goals(at_least(2.8), at_most(0.7), at_least(0))},
    "ripper": {"JRip": Goals(at_least(-0.3), at_most(1.1))},
    "cn2": {**_NEAR_JRIP, "OrangeCN2": Goals(at_least(0))},
    "c45rules": {**_NEAR_JRIP, "J48": Goals(at_least(0), under(1 / 3))},
}


def measure(run: Run) -> None:
    learners = cross_validated(run, run.chosen_tables())
    summarize(learners, recorded_scores(run.data, "JRip"))
    verdicts = Verdicts()
    for learner, scores in learners.items():
        for peer, goals in _GOALS.get(learner, _NEAR_JRIP).items():
            judge(verdicts, f"{learner} against {peer}", scores, recorded_scores(run.data, peer), goals)
