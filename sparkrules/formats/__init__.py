"""A model as text, tables, SQL, JSON and Parquet."""
