"""Fit time of Ripper and CompactRules against JRip, in the same run."""

from benchmarks.comparison import mean_speedup, speedup_in_sum
from benchmarks.peers.jrip import fit_jrip
from benchmarks.race import our_times, peer_times
from benchmarks.report import Verdicts, at_least
from benchmarks.run import Run
from benchmarks.tables import LARGE_ROWS

_PLANTED = "planted"
_ON_LARGE = {"ripper": at_least(100), "compact": at_least(20)}
_ON_SMALL = {"ripper": at_least(10), "compact": at_least(1)}
_ON_EACH = {"ripper": dict.fromkeys(("adult", "letter", "fertility", "flights"), at_least(25))}


def measure(run: Run) -> None:
    tables = run.chosen_tables()
    # The planted rows take JRip longest, so they start first.
    splits = {_PLANTED: run.planted(100_000).split()} if not run.tables or _PLANTED in run.tables else {}
    splits |= {table.name: table.split() for table in tables}
    small = [table.name for table in tables if table.rows < LARGE_ROWS]
    large = [name for name in splits if name not in small]

    jrip = peer_times("JRip", splits, fit_jrip(list(splits.values()), run.work, run.processes))
    learners = {learner: our_times(learner, splits, jrip) for learner in run.chosen_learners(_ON_LARGE)}

    verdicts = Verdicts()
    for learner, ours in learners.items():
        figure = f"{learner}, times faster than JRip"
        for name, target in _ON_EACH.get(learner, {}).items():
            if name in splits:
                verdicts.judge(f"{figure}: {name}", speedup_in_sum(ours, jrip, [name]), target)
        if large:
            speedup = mean_speedup(ours, jrip, large)
            verdicts.judge(f"{figure}: geometric mean, {len(large)} large", speedup, _ON_LARGE[learner])
        if small:
            speedup = speedup_in_sum(ours, jrip, small)
            verdicts.judge(f"{figure}: in sum, {len(small)} small", speedup, _ON_SMALL[learner])
