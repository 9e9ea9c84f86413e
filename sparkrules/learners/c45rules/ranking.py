"""The chosen rules as a list: the order of classes, the default, and the removal of harmful rules."""

from collections.abc import Mapping

import numpy as np

from sparkrules.engine.block import sums_by
from sparkrules.learners.c45rules.pool import Pool
from sparkrules.search.rule_list import RuleList, commonest_class, note_max_rules
from sparkrules.search.trace import Trace


def ranked(pool: Pool, chosen: Mapping[int, list[int]], trace: Trace) -> RuleList:
    """`chosen` has each class's positions in the pool. Ties go to the class it names first."""
    table, limit = pool.table, pool.table.options.max_rules or len(pool.rules)
    order, is_uncovered = _by_false_positives(pool, chosen)
    default, uncovered = commonest_class(table), pool.by_class(is_uncovered)
    # A list that must be cut will leave the default many more rows than these.
    if table.target is None and len(order) <= limit and uncovered.max() > uncovered[default]:
        default = int(uncovered.argmax())
    while order:
        worth = _net_corrections(pool, order, default)
        worst = len(order) - 1 - int(worth[::-1].argmin())
        if worth[worst] > 0 and len(order) <= limit:
            break
        rule, _, p, n = pool.rules[order.pop(worst)]
        reason = "over max_rules" if worth[worst] > 0 else "removed, as it mends no more than it spoils"
        trace.rule(reason, rule, p, n)
    if len(order) == table.options.max_rules:
        note_max_rules(table)
    return RuleList([pool.rules[at].rule for at in order], [pool.rules[at].label for at in order], default)


def _by_false_positives(pool: Pool, chosen: Mapping[int, list[int]]) -> tuple[list[int], np.ndarray]:
    """Next is the class that wrongly takes the fewest rows left. Also which groups stay uncovered."""
    covers = {
        label: np.unique(np.concatenate([pool.groups[at] for at in members]))
        for label, members in chosen.items()
        if members
    }
    wrong = {label: groups[pool.labels[groups] != label] for label, groups in covers.items()}
    left, order = pool.weights.copy(), []
    while covers:
        label = min(covers, key=lambda label: left[wrong[label]].sum())
        left[covers.pop(label)] = 0
        order += chosen[label]
    return order, left > 0


def _net_corrections(pool: Pool, order: list[int], default: int) -> np.ndarray:
    """Per rule: how many more rows the list gets right with it than without."""
    first = np.full(len(pool.weights), len(order))
    second = first.copy()
    for place in reversed(range(len(order))):
        groups = pool.groups[order[place]]
        second[groups], first[groups] = first[groups], place
    predicted = np.array([*(pool.rules[at].label for at in order), default])
    truth = pool.labels
    if pool.table.target is not None:
        truth = np.where(truth == pool.table.target, truth, default)
    change = (predicted[first] == truth).astype(np.int64) - (predicted[second] == truth)
    return sums_by(first, change * pool.weights, len(order) + 1)[:-1]
