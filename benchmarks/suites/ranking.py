"""Risk tiers and scorecards against a tree, logistic regression and XGBoost, at ranking the rarer class."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import plotnine as p9

from benchmarks.peers import rankers
from benchmarks.ranked import RANKING_HEADINGS, Ranked, Ranking, over_folds, over_tables, rank
from benchmarks.report import Table, Verdicts, at_least, at_most, paragraph, under
from benchmarks.run import Run
from benchmarks.suites import planted_card
from benchmarks.tables import LABEL, RealTable, ranking_tables, untuned_ranking_tables

Rankings = dict[str, Ranking]
"""By table."""
_OURS = {
    "errors": partial(rank, "compact"),
    "tiers": partial(rank, "tiers"),
    "card": partial(rank, "scorecard"),
}
_CURVES = {
    "tiers": ("CompactRules, log loss", "max_rules", (2, 3, 5, 8, 50)),
    "card": ("Scorecard", "max_size", (5, 10, 20, 50, 100, 200)),
}
_PLOTTED_PEERS = ("logistic", "tree", "FIGS", "EBM", "XGBoost")


def measure(run: Run) -> None:
    if run.tables != ("planted",):
        _on_real_tables(run)
    if not run.tables or "planted" in run.tables:
        planted_card.measure(run)


def _on_real_tables(run: Run) -> None:
    recorded = pd.read_csv(run.data / "ranking_peers.csv")
    tables = run.chosen_tables([*ranking_tables(run.data), *untuned_ranking_tables()])
    tuned = [table for table in tables if table.name in set(recorded["table"])]
    found = {
        name: _listed(name, ranker, tables)
        for name, ranker in (_OURS | {peer: partial(rankers.rank, peer) for peer in rankers.PEERS}).items()
    }
    sets = {
        "with recorded peers": [table.name for table in tuned],
        "untuned": [table.name for table in tables if table not in tuned],
        "risk and untuned": [table.name for table in tables if table not in tuned or "risk/" in table.name],
        "all": [table.name for table in tables],
    }
    means, rows = {}, Table("Tables", "Model", *RANKING_HEADINGS)
    for title, names in sets.items():
        means[title] = {name: over_tables(map(found[name].get, names or sets["all"])) for name in found}
        for name, mean in means[title].items():
            rows.row(f"{len(names)} {title}", name, *mean)
    _judge(means)
    if tuned:
        _plot(run, tuned, recorded)


def _cross_validated(ranker: Callable[..., Ranked], table: RealTable, **options: int) -> Ranking:
    positive = str(table.frame[LABEL].value_counts().idxmin())
    return over_folds([ranker(split, positive, **options) for split in table.splits()])


def _listed(name: str, ranker: Callable[..., Ranked], tables: Sequence[RealTable]) -> Rankings:
    rows, found = Table(f"Table: {name}", *RANKING_HEADINGS), {}
    for table in tables:
        found[table.name] = _cross_validated(ranker, table)
        rows.row(table.name, *found[table.name])
    return found


def _judge(means: Mapping[str, Mapping[str, Ranking]]) -> None:
    judge, tuned, hard, every = (
        Verdicts().judge,
        means["with recorded peers"],
        means["risk and untuned"],
        means["all"],
    )
    judge("Tiers: AUC", tuned["tiers"].auc, at_least(0.865))
    judge("Tiers: average precision", tuned["tiers"].average_precision, at_least(0.661))
    judge("Tiers: median size", tuned["tiers"].size, at_most(20))
    judge("Tiers: seconds / errors'", every["tiers"].seconds / every["errors"].seconds, at_most(1.5))
    for name in ("errors", "tiers"):
        judge(f"{name}: stated against held-out precision, points", abs(every[name].overstated), at_most(2))
    judge("Card: AUC", tuned["card"].auc, at_least(0.893))
    judge("Card: average precision", tuned["card"].average_precision, at_least(0.705))
    judge(
        "Card, risk and untuned: AUC under XGBoost's", hard["XGBoost"].auc - hard["card"].auc, at_most(0.003)
    )
    judge("Card, risk and untuned: median size", hard["card"].size, at_most(30))
    judge("Card: log loss", every["card"].log_loss, under(every["logistic"].log_loss))
    judge("Card: seconds / XGBoost's", every["card"].seconds / every["XGBoost"].seconds, at_most(3))


def _plot(run: Run, tables: Sequence[RealTable], recorded: pd.DataFrame) -> None:
    rows, points = Table("Model", "Limit", *RANKING_HEADINGS), []
    for name, (shown, option, limits) in _CURVES.items():
        for limit in limits:
            each = [_cross_validated(_OURS[name], table, **{option: limit}) for table in tables]
            mean = over_tables(each)
            rows.row(name, f"{option}={limit}", *mean)
            points.append((shown, np.mean([one.size for one in each]), mean.auc))
    peers = recorded[recorded["peer"].isin(_PLOTTED_PEERS) & recorded["table"].isin([t.name for t in tables])]
    peers = peers.groupby("peer", as_index=False).agg({"size": "mean", "auc": "mean"})
    plot = (
        p9.ggplot(pd.DataFrame(points, columns=["model", "size", "auc"]), p9.aes("size", "auc"))
        + p9.geom_path(p9.aes(color="model"))
        + p9.geom_point(p9.aes(color="model"))
        + p9.geom_point(data=peers, shape="s")
        + p9.geom_text(p9.aes(label="peer"), peers, nudge_y=-0.003, size=9)
        + p9.scale_x_log10(expand=(0.08, 0))
        + p9.labs(
            x="Mean size: conditions, splits or coefficients",
            y=f"Mean held-out AUC, {len(tables)} tables",
            color="",
        )
        + p9.theme_minimal()
        + p9.theme(legend_position="top", plot_background=p9.element_rect(fill="white", color="white"))
    )
    plot.save(run.work / "auc-by-size.png", width=6.4, height=4, dpi=110, verbose=False)
    paragraph("The plot of AUC against size is auc-by-size.png in the work folder.")
