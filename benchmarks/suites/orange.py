"""Fit time of CN2 against Orange's, in the same run, on the tables that Orange finishes."""

from benchmarks.comparison import mean_speedup, recorded_scores, speedup_in_sum
from benchmarks.peers.orange import PACKAGE, fit_orange
from benchmarks.race import our_times, peer_times
from benchmarks.report import Verdicts, at_least
from benchmarks.run import Run
from benchmarks.tables import folder_tables


def measure(run: Run) -> None:
    finished = recorded_scores(run.data, "OrangeCN2")
    tables = run.chosen_tables(table for table in folder_tables(run.data) if table.name in finished)
    splits = {table.name: table.split() for table in tables}
    orange = peer_times(PACKAGE, splits, fit_orange(list(splits.values()), run.work))
    ours = our_times("cn2", splits, orange)

    verdicts = Verdicts()
    for name, speedup in {"in sum": speedup_in_sum, "geometric mean": mean_speedup}.items():
        figure = f"cn2, times faster than Orange: {name}, {len(splits)} tables"
        verdicts.judge(figure, speedup(ours, orange, list(splits)), at_least(30))
