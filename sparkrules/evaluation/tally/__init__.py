"""The one pass over the rows, in Spark or on pandas. All that evaluation reports is read from its totals."""
