"""From a user's DataFrame to binned rows: check, tally the classes, sample, find the bins, encode."""
