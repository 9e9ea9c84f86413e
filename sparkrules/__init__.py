"""Short, readable IF-THEN classification rules from Spark and pandas DataFrames."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sparkrules.errors import InputError, StorageError

if TYPE_CHECKING:
    from sparkrules.learners.c45rules import C45Rules
    from sparkrules.learners.compact import CompactRules
    from sparkrules.learners.covering import CN2, SequentialCovering
    from sparkrules.learners.indirect import imitate, rules_from_tree
    from sparkrules.learners.ripper import Ripper
    from sparkrules.literal_counts import count_literals
    from sparkrules.model.rule_model import RuleModel
    from sparkrules.model.rules import Condition, Rule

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
    "SequentialCovering",
    "StorageError",
    "count_literals",
    "imitate",
    "rules_from_tree",
]

# Imported on first use, so that `--help` and scoring never load numba.
_MODULES = {
    "C45Rules": "learners.c45rules",
    "CN2": "learners.covering",
    "CompactRules": "learners.compact",
    "Condition": "model.rules",
    "Ripper": "learners.ripper",
    "Rule": "model.rules",
    "RuleModel": "model.rule_model",
    "SequentialCovering": "learners.covering",
    "count_literals": "literal_counts",
    "imitate": "learners.indirect",
    "rules_from_tree": "learners.indirect",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
