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
    optimizations: int = option(2, "How many times each rule is grown again.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_number("optimizations", whole=True, low=0)


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Options):
    """Of the learners that find one rule at a time by a measure."""

    measure: str | Measure = option("m_estimate", f"What the search maximises: {', '.join(MEASURES)}.")
    beam_width: int = option(5, "How many rules a top-down search keeps at each step.")
    evidence: float = option(2.0, _EVIDENCE)
    every_class: bool = option(False, "Learn rules for the commonest class too.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.measure):
            self.check_choice("measure", MEASURES, self.measure)
        self.check_number("beam_width", whole=True, low=1, high=1000)
        self.check_number("evidence", low=0, high=1000)
        _check_flags(self, "every_class")
        if self.every_class and self.target is not None:
            raise InputError("The options every_class and target contradict each other. Give one.")


@dataclass(frozen=True, kw_only=True)
class CoveringOptions(SearchOptions):
    search: str = option("top-down", f"How one rule is found: {', '.join(SEARCHES)}.")
    seeds: int = option(16, "How many rows a bottom-up search generalises at once.")
    start_length: int = option(1, "The length of rule that an exhaustive search tries first.")
    literal_order: str = option(
        "positives", "How an exhaustive search takes literals: by most positives, or in the order of columns."
    )
    max_candidates: int = option(50_000_000, "The most rules an exhaustive search may face for one class.")
    acceptance: str = option("relaxed", "strict: a rule covers no negatives. relaxed: see max_ratio.")
    max_ratio: float = option(1.0, "A relaxed rule's negatives per positive must be under this.")
    prune: bool = option(False, "Grow each rule on two thirds of the rows, and prune it on the rest.")
    remove: str | None = option(
        None,
        "The rows that go after each rule: covered or positives. "
        "Default: positives for a vote or an exhaustive search, else covered.",
    )
    order: str | Measure = option(
        "laplace", "A measure, for the best rule first; or class, for each class's rules as learned."
    )
    conflicts: str = option(
        "first", f"How a row that meets several rules is decided: {', '.join(CONFLICTS)}."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_choice("search", SEARCHES, self.search)
        self.check_number("seeds", whole=True, low=1, high=1000)
        self.check_number("start_length", whole=True, low=1, high=self.max_conditions or 100)
        self.check_choice("literal_order", ("positives", "columns"), self.literal_order)
        self.check_number("max_candidates", whole=True, low=1)
        self.check_choice("acceptance", ("strict", "relaxed"), self.acceptance)
        self.check_number("max_ratio", low=0)
        _check_flags(self, "prune")
        if self.remove is not None:
            self.check_choice("remove", ("covered", "positives"), self.remove)
        if not callable(self.order):
            self.check_choice("order", ("class", *MEASURES), self.order)
        self.check_choice("conflicts", CONFLICTS, self.conflicts)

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
        "laplace", "What the search goes by: laplace, entropy or another measure."
    )
    ordered: bool = option(True, "Learn a decision list; otherwise rules that vote with their class counts.")
    significance: float = option(0.05, "The level of the likelihood-ratio test of a rule. 1 takes any rule.")

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_flags(self, "ordered")
        self.check_number("significance", low=1e-100, high=1)

    @property
    def combined_by(self) -> str:
        return super().combined_by if self.ordered else "counts"


@dataclass(frozen=True, kw_only=True)
class C45Options(Options):
    confidence: float = option(0.25, "Of the pessimistic error. Lower drops more conditions.")
    evidence: float = option(1.0, _EVIDENCE)
    min_leaf: float = option(1, "The fewest rows on each side of a split of the tree.")
    max_leaves: int = option(2000, "The tree stops growing at this many leaves.")
    rule_cost: float = option(
        0.5, "What a rule's bits count for against its errors'. Higher keeps fewer rules."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_number("confidence", low=0.001, high=0.5)
        self.check_number("evidence", low=0, high=1000)
        self.check_number("min_leaf", low=0)
        self.check_number("max_leaves", whole=True, low=3, high=20_000)
        self.check_number("rule_cost", low=0, high=1000)


def _check_flags(options: Options, *names: str) -> None:
    for name in names:
        if getattr(options, name) not in (True, False):
            raise InputError(f"The option {name} must be true or false, not {getattr(options, name)!r}.")
