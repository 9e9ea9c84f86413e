"""Every learner's options, declared once. Free of numba, so that the command can list them quickly."""

from sparkrules.learners.options.common import Options
from sparkrules.learners.options.compact import CompactOptions
from sparkrules.learners.options.textbook import C45Options, CN2Options, CoveringOptions, RipperOptions

ALGORITHMS: dict[str, type[Options]] = {
    "compact": CompactOptions,
    "ripper": RipperOptions,
    "cn2": CN2Options,
    "c45rules": C45Options,
    "covering": CoveringOptions,
}

__all__ = [
    "ALGORITHMS",
    "C45Options",
    "CN2Options",
    "CompactOptions",
    "CoveringOptions",
    "Options",
    "RipperOptions",
]
