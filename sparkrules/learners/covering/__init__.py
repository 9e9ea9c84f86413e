"""Learners that find one rule at a time by a measure, composed of a search, a judge and elimination."""

from sparkrules.learners.covering.cn2 import CN2
from sparkrules.learners.covering.sequential import SequentialCovering

__all__ = ["CN2", "SequentialCovering"]
