"""CompactRules on real tables larger than its sample, against JRip and a search that sees every row."""

from benchmarks.comparison import SCORE_HEADINGS, recorded_scores
from benchmarks.learners import cross_validate
from benchmarks.report import Table, Verdicts, at_least, paragraph
from benchmarks.run import Run
from benchmarks.tables import folder_tables

_TABLES = ("flights", "skin", "fertility")


def measure(run: Run) -> None:
    paragraph(
        "Fold 0 is held out, with one seed unless more are asked for. JRip's figures are from peers.csv."
    )
    jrip, seeds, gaps = recorded_scores(run.data, "JRip"), run.seeds or 1, {}
    rows = Table("Table", "Search", *SCORE_HEADINGS)
    for table in run.chosen_tables(table for table in folder_tables(run.data) if table.name in _TABLES):
        rows.row(table.name, "JRip", *jrip[table.name])
        default = cross_validate("compact", table, seeds)
        rows.row(table.name, "default", *default)
        whole = cross_validate("compact", table, seeds, sample_rows=10 * table.rows)
        rows.row(table.name, "every row", *whole)
        gaps[table.name] = default.accuracy - jrip[table.name].accuracy, default.accuracy - whole.accuracy

    verdicts = Verdicts()
    for name, (over_jrip, over_whole) in gaps.items():
        verdicts.judge(f"{name}: points over JRip", over_jrip, at_least(0))
        verdicts.judge(f"{name}: points over the search of every row", over_whole, at_least(-0.1))
