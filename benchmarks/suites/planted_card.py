"""The part of `ranking` that runs in Spark: 10 million rows drawn from a planted card."""

import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.peers.rankers import fit_spark_xgboost
from benchmarks.planted import RARE_CLASS, TRUTH, PlantedCard
from benchmarks.report import Table, Verdicts, at_least, at_most
from benchmarks.run import Run
from benchmarks.tables import LABEL
from benchmarks.timing import timed


def measure(run: Run) -> None:
    table = run.planted(10_000_000, test_rows=500_000, kind=PlantedCard)
    test, fits, aucs = pd.concat(map(pd.read_parquet, table.test_files())), {}, {}
    is_positive, rows = test[LABEL] == RARE_CLASS, Table("Model", "AUC", "Size", "Seconds", "Spark passes")
    ceiling = roc_auc_score(is_positive, test[TRUTH])
    rows.row("planted", ceiling, table.size, "", "")
    for name in ("compact", "tiers", "scorecard"):
        fit = fits[name] = run.fit_in_spark(table, name)
        aucs[name] = roc_auc_score(is_positive, fit.model.transform(test)[f"probability_{RARE_CLASS}"])
        rows.row(name, aucs[name], fit.model.size, fit.seconds, fit.training.spark_passes)
    _, boosting = timed(lambda: fit_spark_xgboost(run.read(table)))
    rows.row("xgboost.spark", "", "", boosting, "")
    judge, card = Verdicts().judge, fits["scorecard"]
    judge("Tiers: seconds / errors'", fits["tiers"].seconds / fits["compact"].seconds, at_most(1.5))
    judge("Card: AUC under the planted card's", ceiling - aucs["scorecard"], at_most(0.001))
    judge("Card: size / the planted card's", card.model.size / table.size, at_most(1.2))
    judge("Card: Spark passes", card.training.spark_passes, at_most(20))
    judge("Card: times faster than xgboost.spark", boosting / card.seconds, at_least(3))
