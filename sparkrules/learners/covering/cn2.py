"""CN2 (Clark and Niblett, 1989; unordered by Clark and Boswell, 1991)."""

from sparkrules.learners.covering.elimination import as_rule_list, as_voters, cover
from sparkrules.learners.covering.evaluator import Evaluator, measure_named
from sparkrules.learners.covering.top_down import TopDown
from sparkrules.options import CN2Options
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.rule_list import Found, RuleList, sought_classes, tidy
from sparkrules.search.trace import Trace


def learn(options: CN2Options, table: BinnedTable, trace: Trace) -> RuleList:
    labels = sought_classes(table, options.every_class or not options.ordered)
    measure = measure_named(options.measure)
    evaluator = Evaluator(
        table, measure, labels, options.evidence, table.min_weight, significance=options.significance
    )
    if options.ordered:
        found = as_rule_list(table, _cover(options, evaluator, trace))
        return tidy(table, found, keep_default_rules=options.every_class)
    rules = [rule for label in labels for rule in _cover(options, evaluator.of_class(label), trace)]
    return as_voters(table, as_rule_list(table, rules))


def _cover(options: CN2Options, evaluator: Evaluator, trace: Trace) -> list[Found]:
    return cover(
        evaluator, TopDown(evaluator, trace, options.beam_width), trace, only_positives=not options.ordered
    )
