"""Refusing a label whose classes differ only as a slip of the keyboard makes them differ."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from typing import TYPE_CHECKING

from sparkrules.core.errors import InputError
from sparkrules.frames.spark.schema import spark_column
from sparkrules.io.reading.request import Needs, Source, folded
from sparkrules.models.checks import MAX_CLASSES

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_STRAY_MARKS = " .,;:'\"`"
_LONGEST_CLASS = 1_000


def require_one_spelling(frame: DataFrame, source: Source, needs: Needs) -> None:
    """Spellings that a model already tells apart are its classes."""
    label = needs.label
    if label is None or label in source.types or dict(frame.dtypes).get(label) != "string":
        return
    cells = frame.select(spark_column(label).substr(1, _LONGEST_CLASS)).distinct().take(MAX_CLASSES)
    known = needs.categories.get(label, frozenset())
    alike = defaultdict(set)
    for spelling in {cell for (cell,) in cells if cell is not None} | known:
        alike[_bare(spelling)].add(spelling)
    for _, spellings in sorted(alike.items()):
        if len(spellings) > 1 and not spellings <= known:
            look_alike = len({unicodedata.normalize("NFKC", one) for one in spellings}) < len(spellings)
            named = " and ".join(map(ascii if look_alike else repr, sorted(spellings)))
            raise InputError(
                f"The label {label!r} has one class spelt in several ways: {named}. Correct the file or, "
                f"if these are different classes, give --types {label + '=string'!r}."
            )


def _bare(spelling: str) -> str:
    visible = "".join(letter for letter in folded(spelling) if unicodedata.category(letter) != "Cf")
    return " ".join(visible.split()).rstrip(_STRAY_MARKS).lstrip("'\"`") or spelling
