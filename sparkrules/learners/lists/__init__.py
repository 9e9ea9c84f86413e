"""Steps on a whole list of rules: its length in bits, its thresholds and its last checks."""
