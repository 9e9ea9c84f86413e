"""An alert is a row, whatever the row weighs."""

import numpy as np
import pandas as pd
import pytest

from sparkrules import CompactRules, InputError, RuleModel
from tests.learners.tables import to_spark


def weighted(rows, positive_weight):
    table = pd.DataFrame({"x": np.random.default_rng(0).random(rows)}).assign(y=lambda rows: rows.x > 0.99)
    return table.assign(w=np.where(table.y, positive_weight, 1.0))


def flagged(table, **options):
    model = CompactRules(label="y", target=True, weight="w", **options).fit(table)
    return model.transform(table)["prediction"]


def test_heavy_positives_that_fit_the_cap_are_all_found():
    table = weighted(50_000, 20)
    assert flagged(table, max_alert_rate=0.02).equals(table.y.rename("prediction"))


@pytest.mark.parametrize("positive_weight", [0.05, 1, 20])
def test_a_cap_under_the_positives_is_filled_and_not_passed(positive_weight):
    table = weighted(50_000, positive_weight)
    alerts = flagged(table, max_alert_rate=0.005)
    assert 225 <= alerts.sum() <= 250
    assert table.y[alerts].all()


def test_spark_counts_the_same_alerts(spark, tmp_path):
    table = weighted(20_000, 20)
    options = {"label": "y", "target": True, "weight": "w", "max_alert_rate": 0.005, "sample_rows": 2000}
    in_spark = CompactRules(**options, collect_limit_mb=0).fit(to_spark(spark, table, tmp_path))
    assert in_spark == CompactRules(**options).fit(table)
    assert 80 <= in_spark.transform(table)["prediction"].sum() <= 100


def test_kept_rules_use_up_the_cap_in_rows():
    table, kept = weighted(50_000, 20), RuleModel.parse("label: y\nif x > 0.996 then true\nelse false")
    assert 360 <= flagged(table, max_alert_rate=0.008, start_from=kept).sum() <= 400
    with pytest.raises(InputError, match=f"alone flag {(table.x > 0.996).sum()} of 50,000 rows"):
        flagged(table, max_alert_rate=0.002, start_from=kept)
