"""Steps on one rule, read from histograms: the literals to add, replace, widen or drop."""
