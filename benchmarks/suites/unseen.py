"""Each learner and JRip on real tables that played no part in choosing the defaults."""

from itertools import islice

from benchmarks.comparison import pooled
from benchmarks.peers.jrip import fit_jrip
from benchmarks.run import Run
from benchmarks.scores import cross_validated, listed, summarize
from benchmarks.tables import packaged_tables


def measure(run: Run) -> None:
    tables = run.chosen_tables(packaged_tables())
    splits = [split for table in tables for split in table.splits()]
    outcomes = iter(list(fit_jrip(splits, run.work, run.processes)))
    scores = (pooled(list(islice(outcomes, table.folds))) for table in tables)
    jrip = listed("JRip", [table.name for table in tables], scores)
    summarize({"JRip": jrip, **cross_validated(run, tables)}, jrip)
