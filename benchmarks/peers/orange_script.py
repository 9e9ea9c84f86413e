"""Runs in Orange's environment. For each coded table, prints CN2's predictions, size and fit time."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from Orange.classification import CN2Learner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

_WARM_UP_ROWS = 30


def fit(values: list[list[float]], categories: list[int], train_rows: int) -> tuple[list[float], int, float]:
    *features, label = [
        DiscreteVariable(f"a{position}", [str(code) for code in range(count)])
        if count
        else ContinuousVariable(f"a{position}")
        for position, count in enumerate(categories)
    ]
    matrix = np.array(values)
    rows = Table.from_numpy(Domain(features, label), matrix[:, :-1], matrix[:, -1])
    train, test = rows[:train_rows], rows[train_rows:]
    start = time.perf_counter()
    model = CN2Learner()(train)
    seconds = time.perf_counter() - start
    return model(test).tolist(), sum(len(rule.selectors) for rule in model.rule_list), seconds


if __name__ == "__main__":
    tables = json.loads(Path(sys.argv[1]).read_text())
    fit(tables[0][0], tables[0][1], _WARM_UP_ROWS)
    for table in tables:
        print(json.dumps(fit(*table)))
