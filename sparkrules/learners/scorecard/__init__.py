"""Scorecard: a sparse logistic model over rules, by column generation and best-subset search.

It minimises `log loss + ridge / 2 * sum(weight ** 2) + cost(rules)`, within `max_size`. Each round proposes
rules from histograms of the gradient, and chooses among old and new in the loss's quadratic model.
See Friedman and Popescu's RuleFit (2008), and Wei and others, "Generalized Linear Rule Models" (2019).
"""
