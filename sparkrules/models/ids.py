"""Rules' ids, which alert histories refer to: what may be one, and the one a rule gets if it has none."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from sparkrules.core.errors import InputError
from sparkrules.core.rules import DEFAULT_ID, Rule
from sparkrules.core.spelling import HEADER_KEYS, value_text

ID = re.compile(r"\w[\w.-]{0,99}")


def checked_id(rule_id: str) -> str:
    if not ID.fullmatch(rule_id):
        raise InputError(f"A rule's id is up to 100 letters, digits, '_', '.' and '-', unlike {rule_id!r}.")
    if rule_id.lower() in (DEFAULT_ID, *HEADER_KEYS):
        raise InputError(f"{rule_id!r} is reserved and cannot be a rule's id.")
    return rule_id


def with_ids(rules: Sequence[Rule]) -> tuple[Rule, ...]:
    uses = Counter(checked_id(rule.id) for rule in rules if rule.id)
    for rule_id, times in uses.items():
        if times > 1:
            raise InputError(f"Two rules have the id {rule_id!r}.")
    return tuple(rule if rule.id else replace(rule, id=_new_id(rule, uses)) for rule in rules)


def _new_id(rule: Rule, uses: Counter[str]) -> str:
    """From its content, so that a rule that is learned again has the same id. Copies are numbered."""
    rule_id = stem = "r" + hashlib.sha256(content(rule).encode()).hexdigest()[:6]
    while uses[rule_id]:
        uses[stem] += 1
        rule_id = f"{stem}-{uses[stem]}"
    uses[rule_id] += 1
    return rule_id


def content(rule: Rule) -> str:
    """What a rule says, whatever the order of its conditions and of their values."""
    conditions = sorted(
        [condition.column, condition.op, *sorted(map(value_text, condition.values))]
        for condition in rule.conditions
    )
    return ascii([conditions, value_text(rule.label)])
