"""Rules read from another model: a fitted MLlib decision tree's paths, or any model's predictions."""

from sparkrules.learners.indirect.imitation import Imitation, imitate
from sparkrules.learners.indirect.mllib_tree import rules_from_tree

__all__ = ["Imitation", "imitate", "rules_from_tree"]
