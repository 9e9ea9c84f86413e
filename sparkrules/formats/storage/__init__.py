"""Saved models: one Parquet file per save, each in a version folder of its own."""
