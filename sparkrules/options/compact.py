"""The options of the learners that propose rules on a sample."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

from sparkrules.core.errors import InputError
from sparkrules.core.names import OBJECTIVES, RARE_SHARE
from sparkrules.options.common import Options, option

if TYPE_CHECKING:
    from sparkrules.models.model import Model


@dataclass(frozen=True, kw_only=True)
class SamplingOptions(Options):
    group: str | None = option(None, "A column, such as a card, whose rows count together as one.")
    start_from: Model | None = option(None, "A model whose rules are kept, and added to.")
    sample_rows: int | None = option(
        None, "The distinct rows that propose rules. Default: up to 100,000.", low=100
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_names("group")
        if self.start_from is not None and not hasattr(self.start_from, "rules"):
            raise InputError("The option start_from takes a model, from RuleModel.load or RuleModel.parse.")
        if self.start_from and self.start_from.reads_clock and self.zone != self.start_from.time_zone:
            raise InputError(f"start_from reads times in {self.start_from.time_zone}, not in {self.zone}.")

    @property
    def zone(self) -> str:
        return self.start_from.time_zone if self.start_from and not self.time_zone else super().zone

    @property
    def grouped_by(self) -> str | None:
        return self.group


@dataclass(frozen=True, kw_only=True)
class CompactOptions(SamplingOptions):
    objective: str = option(
        "auto",
        "errors: the fewest wrong predictions. log_loss: risk tiers that rank the positive class. "
        "auto: log_loss if that class is under a tenth of the rows, with no floor, cap or class weight.",
        choices=OBJECTIVES,
    )
    min_precision: float | None = option(
        None, "The precision that every rule for the target must keep.", low=0, high=1
    )
    max_alert_rate: float | None = option(
        None, "The largest share of rows that may be given the target.", low=0, high=1
    )
    class_weight: str | Mapping[Any, float] | None = option(
        None, "How much each class matters to the search: 'balanced', or a weight per class."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, limit in (("min_precision", self.min_precision), ("max_alert_rate", self.max_alert_rate)):
            if limit is not None and self.target is None:
                raise InputError(f"The option {name} needs target, the class to flag.")
        if self.objective == "log_loss" and self.class_weight is not None:
            raise InputError("The option class_weight would bend the rates that log_loss learns. Give one.")
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                if not (isinstance(weight, Real) and 1e-12 <= float(weight) <= 1e12):
                    raise InputError(f"The class_weight of {label!r} must be 1e-12 to 1e12, not {weight!r}.")
        elif self.class_weight is not None:
            self.check_choice("class_weight", ["balanced"], self.class_weight)

    def ranks(self, positive_share: float | None) -> bool:
        """Whether the objective is log loss. The share is None where no class is the positive one."""
        if self.objective == "auto":
            is_steered = (self.min_precision, self.max_alert_rate, self.class_weight) != (None, None, None)
            return not is_steered and positive_share is not None and positive_share < RARE_SHARE
        if self.objective == "log_loss" and positive_share is None:
            raise InputError("The objective log_loss ranks one class. With more than two, name it as target.")
        return self.objective == "log_loss"


@dataclass(frozen=True, kw_only=True)
class ScorecardOptions(SamplingOptions):
    max_size: int = option(
        50, "The most conditions on the card. Each listed value counts as one.", low=0, high=500
    )
    monotone: Mapping[str, int] | None = option(
        None, "By column, 1 if the score may only rise with it, or -1 if it may only fall."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.monotone is None:
            return
        if not isinstance(self.monotone, Mapping) or any(
            way not in (-1, 1) for way in self.monotone.values()
        ):
            raise InputError(
                f"The option monotone gives columns 1 or -1, as in income=-1, unlike {self.monotone!r}."
            )
        object.__setattr__(self, "monotone", {str(name): int(way) for name, way in self.monotone.items()})

    @property
    def directed(self) -> Mapping[str, int]:
        return self.monotone or {}
