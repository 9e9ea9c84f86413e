"""The covering loop: learn one rule, remove the rows it covers, and repeat."""

from __future__ import annotations

import numpy as np

from sparkrules.learners.covering.judge import Judge
from sparkrules.learners.covering.search import Search
from sparkrules.learners.rules.found import Found
from sparkrules.learners.trace import Trace


def cover(judge: Judge, search: Search, trace: Trace, only_positives: bool) -> list[Found]:
    """Rules for the judge's classes, starting from the whole table, until the search finds no more."""
    table, names = judge.table, ", ".join(map(trace.class_name, judge.labels[:3]))
    rows, left = table.rows, table.totals.copy()
    rules: list[Found] = []
    while len(rules) != table.options.max_rules and left[list(judge.labels)].any():
        if np.count_nonzero(left) == 1:
            # No condition tells one class from itself. These rows are the default's, or the next rule's.
            break
        table.progress.stage(f"finding rule {len(rules) + 1} for {names}")
        found = search.find(rows, left)
        if found is None:
            trace.note("no further rule is acceptable")
            break
        rules.append(found)
        rows = rows.without([found.rule], found.label if only_positives else None)
        before, left = left, rows.count_rules(()).decided[0]
        if trace:
            trace.rule(f"added for {trace.class_name(found.label)}", found.rule, found.p, found.n)
            removed, staying = (count / table.tally.scale for count in ((before - left).sum(), left.sum()))
            trace.note(f"  removed {removed:.10g} rows, {staying:.10g} left")
    return rules
