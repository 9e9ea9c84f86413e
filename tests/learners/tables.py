"""Seeded tables whose label follows known rules."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd

from sparkrules import CN2, C45Rules, CompactRules, Ripper, SequentialCovering

LEARNERS = [CompactRules, Ripper, CN2, C45Rules, SequentialCovering]


def orders(rows, seed=0, noise=0.05):
    """Three classes; numbers, text, a flag, dates and decimals; missing values; and repeated rows."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": np.where(rng.random(rows) < 0.05, np.nan, rng.lognormal(3, 1, rows).round(2)),
            "items": rng.integers(1, 30, rows),
            "country": rng.choice(np.array(["de", "fr", "nl", "us", "br", None]), rows),
            "new": rng.random(rows) < 0.3,
            "day": [
                datetime.date(2024, 1, 1) + datetime.timedelta(int(n)) for n in rng.integers(0, 90, rows)
            ],
            "fee": [Decimal(int(cents)).scaleb(-2) for cents in rng.integers(0, 500, rows)],
        }
    )
    fraud = (frame.amount > 50) & frame.country.isin(["us", "br"])
    review = frame.new & (frame["items"] > 15)
    outcome = np.select([fraud, review], ["fraud", "review"], "ok")
    frame["outcome"] = np.where(
        rng.random(rows) < noise, rng.choice(["fraud", "review", "ok"], rows), outcome
    )
    frame["importance"] = rng.choice([0.0, 0.3, 1.0, 2.7], rows)
    return pd.concat([frame, frame.head(rows // 10)], ignore_index=True)


def loans(rows, seed=0):
    """About 6% defaults, whose odds follow a card. `idle` says nothing."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.integers(10, 100, rows),
            "debt": np.where(rng.random(rows) < 0.05, np.nan, rng.integers(0, 100, rows)),
            "home": rng.choice(["own", "rent", "other"], rows),
            "idle": rng.random(rows),
        }
    )
    strained = (frame.debt > 70) & (frame.home == "rent")
    points = -120 + 30 * (frame.income <= 30) + 20 * (frame.income <= 60) + 60 * strained
    return frame.assign(bad=rng.random(rows) < 1 / (1 + 2 ** (-points / 20)))


def to_spark(spark, frame, folder):
    """Through Parquet, which keeps every type on every version of Spark."""
    path = folder / "table.parquet"
    frame.to_parquet(path, index=False, coerce_timestamps="us")
    return spark.read.parquet(str(path))


def texts(model):
    return [" and ".join(sorted(map(str, rule.conditions))) for rule in model.rules]


def accuracy(model, frame):
    return (model.transform(frame)["prediction"] == frame[model.label]).mean()


def conditions(model):
    return {str(condition) for rule in model.rules for condition in rule.conditions}


def columns_tested(model):
    return {condition.column for rule in model.rules for condition in rule.conditions}
