"""A made-up table whose label follows two rules exactly, so that every prediction has a known answer."""

import datetime

import numpy as np
import pandas as pd

FIRST_DAY = datetime.date(2026, 1, 1)


def orders(rows=2000, days=70):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "day": [FIRST_DAY + datetime.timedelta(int(day)) for day in random.integers(days, size=rows)],
            "carrier": random.choice(["air", "rail", "road"], rows),
            "km": random.integers(1, 11, rows) * 100,
            "kg": random.integers(1, 9, rows) / 2,
        }
    )
    is_late = ((table.carrier == "road") & (table.km > 500)) | (table.kg > 3.5)
    return table.assign(late=np.where(is_late, "yes", "no"))


def assert_all_right(scored, rows):
    assert len(scored) == rows
    assert list(scored["prediction"]) == list(scored["late"])
