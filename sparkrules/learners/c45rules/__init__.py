"""C4.5rules (Quinlan, 1993): the paths of a tree, simplified, selected and ordered."""

from sparkrules.learners.c45rules.learner import C45Rules

__all__ = ["C45Rules"]
