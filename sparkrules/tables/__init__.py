"""What pandas and Spark DataFrames have in common: names, types and values."""
