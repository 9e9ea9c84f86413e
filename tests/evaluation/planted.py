"""Four known rules, and noisy rows that follow them."""

import numpy as np
import pandas as pd

from sparkrules import RuleModel

PLANTED = RuleModel.parse("""
a: IF a > 0.8 THEN y = true
b: IF b > 0.7 AND c < 0.5 THEN true
c: IF c > 0.9 THEN true
d: IF d < 0.05 THEN true
ELSE false
""")


def planted(seed, rows=20_000, broken=None):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((rows, 4)), columns=list("abcd"))
    scored = PLANTED.transform(table)
    noise = np.where(scored["rule"] == broken, 0.5, 0.05)
    return table.assign(y=scored["prediction"] ^ (rng.random(rows) < noise))


MODEL = PLANTED.recount(planted(0))
