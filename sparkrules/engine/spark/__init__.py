"""Binned rows in Spark: how they are stored, and how a question becomes a pass."""
