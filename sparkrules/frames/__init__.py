"""One protocol over pandas and Spark DataFrames, so that the layers above are written once."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sparkrules.core.errors import InputError

if TYPE_CHECKING:
    from sparkrules.frames.protocol import Frame


def open_frame(df: Any) -> Frame:
    if is_spark(df):
        from sparkrules.frames.spark.frame import SparkFrame

        return SparkFrame(df)
    from sparkrules.frames.arrow.frame import PandasFrame

    return PandasFrame(df)


def is_spark(df: Any) -> bool:
    """True for a Spark DataFrame, false for a pandas one. Imports neither library."""
    packages = {kind.__module__.split(".")[0] for kind in type(df).__mro__ if kind.__name__ == "DataFrame"}
    if "pandas" in packages:
        return False
    if "pyspark" in packages and not type(df).__module__.startswith("pyspark.pandas"):
        return True
    raise InputError(f"Expected a Spark or pandas DataFrame, not {type(df).__module__}.{type(df).__name__}.")
