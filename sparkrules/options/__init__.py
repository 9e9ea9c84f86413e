"""Every learner's options, declared once. Free of numba, so that the command can list them quickly."""

from sparkrules.options.common import Options as Options
from sparkrules.options.compact import CompactOptions, ScorecardOptions
from sparkrules.options.textbook import C45Options, CN2Options, CoveringOptions, RipperOptions

ALGORITHMS: dict[str, type[Options]] = {
    "compact": CompactOptions,
    "scorecard": ScorecardOptions,
    "ripper": RipperOptions,
    "cn2": CN2Options,
    "c45rules": C45Options,
    "covering": CoveringOptions,
}

LEARNERS = {
    "compact": "CompactRules",
    "scorecard": "Scorecard",
    "ripper": "Ripper",
    "cn2": "CN2",
    "c45rules": "C45Rules",
    "covering": "SequentialCovering",
}
"""The public name of each algorithm's class, which is slow to import."""
