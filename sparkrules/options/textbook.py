"""The options of the textbook learners."""

from __future__ import annotations

from dataclasses import dataclass

from sparkrules.core.errors import InputError
from sparkrules.core.measures import MEASURES, Measure
from sparkrules.core.names import CONFLICTS
from sparkrules.options.common import Options, option

SEARCHES = ("top-down", "bottom-up", "exhaustive")
_EVIDENCE = "How clearly a condition must raise its rule's accuracy. 0 turns this test off."


@dataclass(frozen=True, kw_only=True)
class RipperOptions(Options):
    optimizations: int = option(2, "How many times each rule is grown again.", low=0)


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Options):
    """Of the learners that find one rule at a time by a measure."""

    measure: str | Measure = option(
        "m_estimate", f"What the search maximises: {', '.join(MEASURES)}.", choices=MEASURES
    )
    beam_width: int = option(5, "How many rules a top-down search keeps at each step.", low=1, high=1000)
    evidence: float = option(2.0, _EVIDENCE, low=0, high=1000)
    every_class: bool = option(False, "Learn rules for the commonest class too.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.every_class and self.target is not None:
            raise InputError("The options every_class and target contradict each other. Give one.")


@dataclass(frozen=True, kw_only=True)
class CoveringOptions(SearchOptions):
    search: str = option("top-down", f"How one rule is found: {', '.join(SEARCHES)}.", choices=SEARCHES)
    seeds: int = option(16, "How many rows a bottom-up search generalises at once.", low=1, high=1000)
    start_length: int = option(1, "The length of rule that an exhaustive search tries first.")
    literal_order: str = option(
        "positives",
        "How an exhaustive search takes literals: by most positives, or in the order of columns.",
        choices=("positives", "columns"),
    )
    max_candidates: int = option(
        50_000_000, "The most rules an exhaustive search may face for one class.", low=1
    )
    acceptance: str = option(
        "relaxed",
        "strict: a rule covers no negatives. relaxed: see max_ratio.",
        choices=("strict", "relaxed"),
    )
    max_ratio: float = option(1.0, "A relaxed rule's negatives per positive must be under this.", low=0)
    prune: bool = option(False, "Grow each rule on two thirds of the rows, and prune it on the rest.")
    remove: str | None = option(
        None,
        "The rows that go after each rule: covered or positives. "
        "Default: positives for a vote or an exhaustive search, else covered.",
        choices=("covered", "positives"),
    )
    order: str | Measure = option(
        "laplace",
        "A measure, for the best rule first; or class, for each class's rules as learned.",
        choices=("class", *MEASURES),
    )
    conflicts: str = option(
        "first", f"How a row that meets several rules is decided: {', '.join(CONFLICTS)}.", choices=CONFLICTS
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_number("start_length", 1, self.max_conditions or 100, whole=True)

    @property
    def combined_by(self) -> str:
        return self.conflicts

    @property
    def ratio(self) -> float:
        return 0.0 if self.acceptance == "strict" else self.max_ratio

    @property
    def removes_only_positives(self) -> bool:
        if self.remove is None:
            return self.is_vote or self.search == "exhaustive"
        return self.remove == "positives"


@dataclass(frozen=True, kw_only=True)
class CN2Options(SearchOptions):
    measure: str | Measure = option(
        "laplace", "What the search goes by: laplace, entropy or another measure.", choices=MEASURES
    )
    ordered: bool = option(True, "Learn a decision list; otherwise rules that vote with their class counts.")
    significance: float = option(
        0.05, "The level of the likelihood-ratio test of a rule. 1 takes any rule.", low=1e-100, high=1
    )

    @property
    def combined_by(self) -> str:
        return super().combined_by if self.ordered else "counts"


@dataclass(frozen=True, kw_only=True)
class C45Options(Options):
    confidence: float = option(
        0.25, "Of the pessimistic error. Lower drops more conditions.", low=0.001, high=0.5
    )
    evidence: float = option(1.0, _EVIDENCE, low=0, high=1000)
    min_leaf: float = option(1, "The fewest rows on each side of a split of the tree.", low=0)
    max_leaves: int = option(2000, "The tree stops growing at this many leaves.", low=3, high=20_000)
    rule_cost: float = option(
        0.5, "What a rule's bits count for against its errors'. Higher keeps fewer rules.", low=0, high=1000
    )
