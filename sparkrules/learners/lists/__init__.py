"""Steps on a whole list of rules: its order, its length in bits, its thresholds and its last checks."""
