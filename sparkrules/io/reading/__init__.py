"""From a path or a table to a typed DataFrame, with no row dropped and no column retyped in silence."""
