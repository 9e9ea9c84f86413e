"""Fit time of Ripper and CompactRules against JRip, in the same run."""

from benchmarks.comparison import mean_speedup, speedup_in_sum
from benchmarks.peers.jrip import fit_jrip
from benchmarks.race import our_times, peer_times
from benchmarks.report import Verdicts, at_least
from benchmarks.run import Run
from benchmarks.tables import LARGE_ROWS, folder_tables, packaged_tables

_PLANTED = "planted"
_ON_LARGE = {"ripper": at_least(100), "compact": at_least(20)}
_ON_SMALL = {"ripper": at_least(10), "compact": at_least(1)}
_ON_EACH = {"ripper": dict.fromkeys(("adult", "letter", "fertility", "flights"), at_least(25))}


def measure(run: Run) -> None:
    packaged = {table.name: table for table in packaged_tables()}
    tables = run.chosen_tables([*folder_tables(run.data), *packaged.values()])
    # The planted rows take JRip longest, so they start first.
    splits = {_PLANTED: run.planted(100_000).split()} if not run.tables or _PLANTED in run.tables else {}
    splits |= {table.name: table.split() for table in tables}
    small = [table.name for table in tables if table.rows < LARGE_ROWS]
    large = [name for name in splits if name not in small]
    untuned = [name for name in large if name in (_PLANTED, *packaged)]

    jrip = peer_times("JRip", splits, fit_jrip(list(splits.values()), run.work, run.processes))
    learners = {learner: our_times(learner, splits, jrip) for learner in run.chosen_learners(_ON_LARGE)}

    verdicts = Verdicts()
    for learner, ours in learners.items():
        figure = f"{learner}, times faster than JRip"
        for name, target in _ON_EACH.get(learner, {}).items():
            if name in splits:
                verdicts.judge(f"{figure}: {name}", speedup_in_sum(ours, jrip, [name]), target)
        for kind, names in {"large": large, "large and not tuned on": untuned}.items():
            if names:
                speedup = mean_speedup(ours, jrip, names)
                verdicts.judge(f"{figure}: geometric mean, {len(names)} {kind}", speedup, _ON_LARGE[learner])
        if small:
            speedup = speedup_in_sum(ours, jrip, small)
            verdicts.judge(f"{figure}: in sum, {len(small)} small", speedup, _ON_SMALL[learner])
