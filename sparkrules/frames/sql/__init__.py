"""Writing SQL, both for export and for scoring in Spark."""
