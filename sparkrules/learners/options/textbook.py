"""The options of the textbook learners."""

from __future__ import annotations

from dataclasses import dataclass

from sparkrules.learners.options.common import Options, option


@dataclass(frozen=True, kw_only=True)
class RipperOptions(Options):
    optimizations: int = option(2, "How many times each rule is grown again.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_number("optimizations", whole=True, low=0)


@dataclass(frozen=True, kw_only=True)
class CoveringOptions(Options):
    pass


@dataclass(frozen=True, kw_only=True)
class CN2Options(Options):
    pass


@dataclass(frozen=True, kw_only=True)
class C45Options(Options):
    pass
