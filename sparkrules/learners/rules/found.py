"""The result of a search for one rule."""

from typing import NamedTuple

from sparkrules.binning.literals import Conjunction


class Found(NamedTuple):
    """A rule, and what it covers of the rows it was found on."""

    rule: Conjunction
    label: int
    p: int
    n: int
