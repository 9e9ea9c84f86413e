"""Derived conditions: raw times and pairs against features made by hand, and what the search costs."""

import subprocess
import tarfile
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.learners import CLASSIFIERS, make_learner, warm_up
from benchmarks.peers import rankers
from benchmarks.planted import FIRST_SEED
from benchmarks.ranked import RANKING_HEADINGS, over_folds, rank
from benchmarks.report import Table, Verdicts, at_least, at_most, paragraph
from benchmarks.run import Run
from benchmarks.tables import FEWEST_ROWS, LABEL, RealTable, Split
from benchmarks.timing import timed

_FLIGHTS = "package/data/flights-3m.parquet"
_FIRST_TESTED = "2001-05-01"
_USUAL = "CUSTOMER_ID_AVG_AMOUNT_30DAY_WINDOW"
_PLANTED = {"amount / usual", "paid - due", "billing == shipping"}
_TURNS = 3


def measure(run: Run) -> None:
    for name, part in {"flights": _flights, "cards": _cards, "pairs": _pairs, "planted": _cost}.items():
        if not run.tables or name in run.tables:
            part(run)


def _flights(run: Run) -> None:
    flights = _read_flights(run).sample(frac=run.scale, random_state=0)
    flights[LABEL] = (flights.pop("delay") > 15).astype(str)
    is_later, clock = flights["date"] >= _FIRST_TESTED, flights["date"].dt
    by_hand = flights.drop(columns="date").assign(hour=clock.hour, weekday=clock.day_of_week)
    by_hand = by_hand.astype({"origin": "category", "destination": "category"})
    raw, made = (Split(frame[~is_later], frame[is_later]) for frame in (flights, by_hand))
    rows, card = Table("Flights", *RANKING_HEADINGS), over_folds([rank("scorecard", raw, "True")])
    rows.row("Scorecard, raw", *card)
    rows.row("Scorecard, by hand", *over_folds([rank("scorecard", made, "True", derive=False)]))
    for rounds in (100, 2_000):
        boosting = over_folds([rankers.rank_with_categories(made, "True", rounds)])
        rows.row(f"XGBoost, by hand, up to {rounds:,} rounds", *boosting)
    rules = make_learner("scorecard").fit(raw.train).rules
    judge = Verdicts().judge
    judge("Flights: AUC under XGBoost's", boosting.auc - card.auc, at_most(0.015))
    bounds = sum(one.column == "date" for rule in rules for one in rule.conditions)
    judge("Flights: bounds on the date", bounds, at_most(0))


def _read_flights(run: Run) -> pd.DataFrame:
    if not (run.work / _FLIGHTS).exists():
        command = ["npm", "pack", "--silent", "vega-datasets@3"]
        packed = subprocess.run(command, cwd=run.work, capture_output=True, text=True, check=True)
        with tarfile.open(run.work / packed.stdout.strip()) as archive:
            archive.extract(_FLIGHTS, run.work, filter="data")
    return pd.read_parquet(run.work / _FLIGHTS)


def _cards(run: Run) -> None:
    cards = pd.read_parquet(run.data / "risk" / "cards.parquet")
    raw = RealTable("cards", cards, len(cards), 1).shrunk(run.scale).split()
    made = Split(*(part.iloc[:, 4:].assign(ratio=part["TX_AMOUNT"] / part[_USUAL]) for part in raw))
    positive, rows, found = str(cards[LABEL].value_counts().idxmin()), Table("Cards", *RANKING_HEADINGS), {}
    for learner in ("tiers", "scorecard"):
        ours, by_hand = found[learner] = [
            over_folds([rank(learner, split, positive, derive=split is raw)]) for split in (raw, made)
        ]
        rows.row(f"{learner}, raw", *ours)
        rows.row(f"{learner}, by hand", *by_hand)
    judge = Verdicts().judge
    for learner, (ours, by_hand) in found.items():
        rules = make_learner(learner).fit(raw.train).rules
        ratios = sum(one.column == f"TX_AMOUNT / {_USUAL}" for rule in rules for one in rule.conditions)
        judge(f"Cards, {learner}: conditions on the ratio", ratios, at_least(1))
        judge(f"Cards, {learner}: AUC over that by hand", ours.auc - by_hand.auc, at_least(0))
        gain = ours.average_precision - by_hand.average_precision
        judge(f"Cards, {learner}: average precision over that by hand", gain, at_least(0))


def _pairs(run: Run) -> None:
    rows = Table("Learner", "Idle columns", "Planted pairs found, of 3", "Size", "Seconds")
    for learner in run.chosen_learners([*CLASSIFIERS, "tiers", "scorecard"]):
        warm_up(learner)
        for idle in (50, 1_000)[: 1 + (learner in ("compact", "scorecard"))]:
            frame = _planted_pairs(max(round(20_000 * run.scale), FEWEST_ROWS), idle)
            model, seconds = timed(partial(make_learner(learner).fit, frame))
            tested = {one.column for rule in model.rules for one in rule.conditions}
            rows.row(learner, idle, len(tested & _PLANTED), model.size, seconds)


def _planted_pairs(rows: int, idle: int) -> pd.DataFrame:
    rng = np.random.default_rng(FIRST_SEED)
    usual, due, home = rng.lognormal(4, 1, rows), rng.uniform(50, 5_000, rows), rng.integers(0, 30, rows)
    frame = pd.DataFrame(
        {
            **{f"idle{at}": rng.normal(size=rows) for at in range(idle - idle // 5)},
            **{f"word{at}": rng.integers(0, 30, rows).astype(str) for at in range(idle // 5)},
            "amount": (usual * rng.lognormal(0, 0.7, rows)).round(2),
            "usual": usual.round(2),
            "paid": (due + rng.normal(60, 40, rows)).round(2),
            "due": due.round(2),
            "billing": home.astype(str),
            "shipping": np.where(rng.random(rows) < 0.06, rng.integers(0, 30, rows), home).astype(str),
        }
    )
    is_bad = frame.eval("amount / usual > 3 or paid < due") | (frame["billing"] != frame["shipping"])
    return frame.assign(**{LABEL: (is_bad ^ (rng.random(rows) < 0.01)).astype(str)})


def _cost(run: Run) -> None:
    paragraph("Planted rules on raw columns, where nothing derived helps. The best of three, taken in turns.")
    small, large = run.planted(2_000).split().train, run.read(run.planted(10_000_000))
    rows = Table("Learner", "Table", "Seconds", "With derive=False", "Ratio", "Target", "Result")
    for learner, name, frame in (
        ("compact", "2,000 rows, pandas", small),
        ("ripper", "2,000 rows, pandas", small),
        ("compact", "10 million rows, Spark", large),
    ):
        warm_up(learner)
        fits = [partial(make_learner(learner, derive=derive).fit, frame) for derive in (True, False)]
        derived, raw = np.min([[timed(fit)[1] for fit in fits] for _ in range(_TURNS)], axis=0)
        rows.row(learner, name, derived, raw, *at_most(1.15).cells(derived / raw))
