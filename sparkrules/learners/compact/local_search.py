"""Iterated local search on the whole list: break a part, repair the errors, keep what is better."""

from __future__ import annotations

import numpy as np

from sparkrules.compiled import compiled, subroutine
from sparkrules.learners.compact.draft import (
    LABEL,
    LENGTH,
    RULES,
    WORK,
    Draft,
    Space,
    copy_draft,
    insert,
    random_below,
    remove,
    total_cost,
)
from sparkrules.learners.compact.one_rule import drop_literal, grow, polish, widen_to
from sparkrules.learners.rules.goals import LEAST_GAIN
from sparkrules.learners.rules.literal_rows import COLUMN, meets

# Of 100 moves, those under each number mend a row, polish a rule or weaken one. The rest delete rules.
_MEND, _POLISH, _WEAKEN = 30, 40, 60
_ANY, _NEW = np.int64(-1), np.int64(1)


@compiled
def cover_class(space: Space, draft: Draft, label: int, most_rules: int) -> None:
    """Greedy covering: adds rules for one class while they are worth their cost."""
    failures = 0
    while failures < 3 and draft.state[RULES] < most_rules:
        seed_row = _wrong_row(space, draft, draft, _ANY, label) if failures else _ANY
        if failures and seed_row < 0:
            return
        failures += not _add_rule(space, draft, label, seed_row, np.int64(0), 0.0)


@compiled
def polish_all(space: Space, draft: Draft) -> None:
    for position in range(draft.state[RULES] - 1, -1, -1):
        _polish_in_place(space, draft, min(position, draft.state[RULES] - 1))


@compiled
def improve(
    space: Space, best: Draft, current: Draft, trial: Draft, work: int, most_rules: int, heat: float
) -> None:
    """Spends `work` on `best`. A worse list is accepted by chance, more readily while `heat` is high."""
    copy_draft(best, current)
    best_cost = current_cost = total_cost(space, best)
    end = space.state[WORK] + work
    while space.state[WORK] < end:
        copy_draft(current, trial)
        space.state[WORK] += len(trial.first) + 100 * trial.state[RULES] + 2_000
        _break_and_repair(space, trial, current)
        while trial.state[RULES] > most_rules:
            _remove_weakest(space, trial)
        cost = total_cost(space, trial)
        tolerance = (
            -np.log((random_below(space.state, 1_000) + 1) / 1_000) * heat * (end - space.state[WORK]) / work
        )
        if cost <= current_cost + max(tolerance, 0.0) + LEAST_GAIN:
            current, trial, current_cost = trial, current, cost
            if cost < best_cost - LEAST_GAIN:
                best_cost = cost
                copy_draft(current, best)


@subroutine
def _break_and_repair(space: Space, draft: Draft, before: Draft) -> None:
    count = draft.state[RULES]
    move = random_below(space.state, 100) if count else 0
    position = random_below(space.state, max(count, 1))
    if move < _MEND:
        # A new rule that does not pay yet may do so once the rules it overlaps have adapted.
        row = _wrong_row(space, draft, before, _ANY, _ANY)
        if row >= 0:
            _mend(space, draft, row, space.costs[0])
        return
    if move < _POLISH:
        _polish_in_place(space, draft, position)
        return
    rule = remove(space, draft, position)
    if move < _WEAKEN and rule[-1, LENGTH] > 1:
        drop_literal(rule, random_below(space.state, rule[-1, LENGTH]))
        insert(space, draft, rule, position)
    else:
        for _ in range(random_below(space.state, 3)):
            row = _wrong_row(space, draft, before, _NEW, _ANY)
            other = _nearest_rule(space, draft, row) if row >= 0 else -1
            if other >= 0:
                remove(space, draft, other)
    failures = 0
    while failures < 2:
        row, cost = _wrong_row(space, draft, before, _NEW, _ANY), total_cost(space, draft)
        if row < 0:
            break
        _mend(space, draft, row, 0.0)
        failures += total_cost(space, draft) > cost - LEAST_GAIN


@subroutine
def _mend(space: Space, draft: Draft, row: int, allowance: float) -> None:
    """Tries to put a row right: by a new rule, by widening the nearest, or by narrowing its own."""
    way, deciding = random_below(space.state, 4), np.int64(draft.first[row])
    label, nearest = np.int64(space.labels[row]), _nearest_rule(space, draft, row)
    if deciding < draft.state[RULES] and (way == 0 or not space.may_predict[label]):
        _polish_in_place(space, draft, deciding)
    elif way == 1 and nearest >= 0:
        original = remove(space, draft, nearest)
        rule, position = original.copy(), min(nearest, np.int64(draft.first[row]))
        widen_to(space, rule, row)
        grow(space, draft, rule, position, row)
        place, worth = polish(space, draft, original, nearest)
        if not _place(space, draft, rule, position, max(worth, 0.0) - allowance) and worth > 0:
            insert(space, draft, original, place)
    elif space.may_predict[label]:
        _add_rule(
            space,
            draft,
            label,
            row,
            deciding if way == 2 else random_below(space.state, deciding + 1),
            allowance,
        )


@subroutine
def _add_rule(space: Space, draft: Draft, label: int, seed_row: int, position: int, allowance: float) -> bool:
    if draft.state[RULES] == len(draft.rules):
        return False
    rule = np.zeros(draft.rules.shape[1:], np.int64)
    rule[-1, LABEL] = label
    grow(space, draft, rule, position, seed_row)
    return _place(space, draft, rule, position, -allowance)


@subroutine
def _place(space: Space, draft: Draft, rule: np.ndarray, position: int, needed: float) -> bool:
    """Polishes a rule and inserts it if worth more than `needed`. The rule it takes most from adapts."""
    if rule[-1, LENGTH] == 0:
        return False
    position, worth = polish(space, draft, rule, position)
    if worth <= needed + LEAST_GAIN:
        return False
    _polish_in_place(space, draft, insert(space, draft, rule, position))
    return True


@subroutine
def _polish_in_place(space: Space, draft: Draft, position: int) -> None:
    """Deletes the rule if it is not worth its cost."""
    if position >= 0:
        rule = remove(space, draft, position)
        position, worth = polish(space, draft, rule, position)
        if worth > 0:
            insert(space, draft, rule, position)


@subroutine
def _remove_weakest(space: Space, draft: Draft) -> None:
    weakest, lowest_cost = 0, np.inf
    for position in range(draft.state[RULES]):
        rule = remove(space, draft, position)
        if total_cost(space, draft) < lowest_cost:
            weakest, lowest_cost = position, total_cost(space, draft)
        insert(space, draft, rule, position)
    remove(space, draft, weakest)


@subroutine
def _wrong_row(space: Space, draft: Draft, before: Draft, which: int, label: int) -> int:
    """A misclassified row by chance: of any class or of one, any or one that was right before. Else -1."""
    truth, first, labels = space.labels, draft.first, draft.labels
    first_before, labels_before = before.first, before.labels
    is_wanted, count = np.empty(len(first), np.bool_), 0
    for row in range(len(first)):
        is_wrong = truth[row] != labels[np.uint32(first[row])]
        was_right = truth[row] == labels_before[np.uint32(first_before[row])]
        is_wanted[row] = is_wrong & (was_right | (which == _ANY)) & ((truth[row] == label) | (label == _ANY))
        count += is_wanted[row]
    space.state[WORK] += 2 * len(first)
    to_skip = random_below(space.state, max(count, 1))
    for row in range(len(first)):
        to_skip -= is_wanted[row]
        if to_skip < 0:
            return row
    return -1


@subroutine
def _nearest_rule(space: Space, draft: Draft, row: int) -> int:
    """The rule of the row's class that it fails in the fewest literals, ties by chance. Else -1."""
    best, fewest = -1, 1 << 30
    for position in range(draft.state[RULES]):
        if draft.labels[position] == space.labels[row]:
            rule, failed = draft.rules[position], random_below(space.state, 150)
            for place in range(rule[-1, LENGTH]):
                failed += 100 * (not meets(rule[place], space.codes[row, rule[place, COLUMN]]))
            if failed < fewest:
                best, fewest = position, failed
    return best
