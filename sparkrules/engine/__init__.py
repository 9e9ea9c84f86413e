"""Selecting and counting binned rows, on the driver or in Spark.

A learner gives `Rows` a `Filter` or a `Statistic`. Either runs on `MemoryRows`: the whole table, one core's
share of it, or one batch on an executor. Counts are integers, so the parts' answers merge to the same result
wherever and in whatever order they are taken.
"""
