"""Spark settings that last until the command ends."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

changed_settings = ExitStack()


def set_for_this_command(spark: SparkSession, settings: Mapping[str, str]) -> None:
    """A session that outlives the command gets its own settings back."""
    for key, value in settings.items():
        before = spark.conf.get(key, None)
        spark.conf.set(key, value)
        if before is None:
            changed_settings.callback(spark.conf.unset, key)
        else:
            changed_settings.callback(spark.conf.set, key, before)
