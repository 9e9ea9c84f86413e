"""Learners that find one rule at a time by a measure: a search, an evaluator and the covering loop."""
