"""Short, readable IF-THEN classification rules from Spark and pandas DataFrames."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sparkrules.core.errors import InputError, StorageError

if TYPE_CHECKING:
    from sparkrules.api.indirect.imitation import imitate
    from sparkrules.api.indirect.mllib_tree import rules_from_tree
    from sparkrules.api.learners import CN2, C45Rules, CompactRules, Ripper, Scorecard, SequentialCovering
    from sparkrules.api.literal_counts import count_literals
    from sparkrules.api.rule_model import RuleModel
    from sparkrules.core.rules import Condition, Rule

__version__ = "0.1.0"
__all__ = [
    "CN2",
    "C45Rules",
    "CompactRules",
    "Condition",
    "InputError",
    "Ripper",
    "Rule",
    "RuleModel",
    "Scorecard",
    "SequentialCovering",
    "StorageError",
    "count_literals",
    "imitate",
    "rules_from_tree",
]

# Imported on first use, so that `--help` and scoring never load numba.
_MODULES = {
    **dict.fromkeys(
        ["C45Rules", "CN2", "CompactRules", "Ripper", "Scorecard", "SequentialCovering"], "api.learners"
    ),
    **dict.fromkeys(["Condition", "Rule"], "core.rules"),
    "RuleModel": "api.rule_model",
    "count_literals": "api.literal_counts",
    "imitate": "api.indirect.imitation",
    "rules_from_tree": "api.indirect.mllib_tree",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
