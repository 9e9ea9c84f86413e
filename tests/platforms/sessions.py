"""One fit under each of several session settings. As a script, it runs them on its Python's own Spark."""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

from sparkrules import CompactRules, RuleModel
from tests.platforms.local_spark import SETTINGS

# The label depends on a timestamp, a date, a decimal, a string and a missing value.
EVENTS = """
    SELECT *, CASE WHEN at >= TIMESTAMP '2026-03-08 07:00:00Z' AND shop = 'é' THEN 'a'
                   WHEN day < DATE '2026-03-02' AND price > 3 THEN 'b'
                   WHEN score IS NULL THEN 'b' ELSE 'c' END AS label
    FROM (SELECT timestamp_seconds(1772928000 + pmod(hash(id, 1), 12) * 3600) AS at,
                 date_add(DATE '2026-02-27', pmod(hash(id, 2), 6)) AS day,
                 CAST(pmod(hash(id, 3), 6) + 0.25 AS DECIMAL(5, 2)) AS price,
                 array('é', 'b', 'c')[pmod(hash(id, 4), 3)] AS shop,
                 CAST(nullif(pmod(hash(id, 5), 8), 0) AS FLOAT) AS score
          FROM range(0, 3000, 1, 2))
"""
FEATURES = ["at", "day", "price", "shop", "score"]  # Named, so that rules may bound the times.
SESSIONS = [("true", "UTC"), ("false", "America/New_York"), ("true", "Asia/Kathmandu")]


def fit_in_each_session(spark, folder):
    """Saves a model per session, and returns how many rows each session's scoring gets wrong."""
    other, wrong = RuleModel.load(folder / "given", spark), []
    for number, (ansi, zone) in enumerate(SESSIONS):
        spark.conf.set("spark.sql.ansi.enabled", ansi)
        spark.conf.set("spark.sql.session.timeZone", zone)
        events = spark.sql(EVENTS)
        limit = 0 if zone == "America/New_York" else 64
        learner = CompactRules(label="label", features=FEATURES, collect_limit_mb=limit)
        learner.fit(events).save(folder / f"learned{number}", spark=spark)
        wrong.append(other.transform(events).where("prediction != label").count())
    return wrong


if __name__ == "__main__":
    session = SparkSession.builder.config(map=SETTINGS).getOrCreate()
    print(
        json.dumps({"spark": session.version[:3], "wrong": fit_in_each_session(session, Path(sys.argv[1]))})
    )
