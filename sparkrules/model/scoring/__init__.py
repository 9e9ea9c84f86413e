"""Applying rules to rows: natively in Spark, and with Arrow and numpy on pandas."""
