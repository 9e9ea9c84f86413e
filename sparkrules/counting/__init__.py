"""Counting binned rows, on the driver or in Spark.

Learners ask `Rows` for counts. `MemoryRows` answers with the compiled kernels. `SparkRows` sends the same
call to a `MemoryRows` over each batch of each partition, and `ThreadedRows` to one for each core, and they
add up the answers. Counts are integers, so the sum is the same wherever and in whatever order it is taken.
"""
