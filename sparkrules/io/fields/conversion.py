"""Turning a table of text cells into typed columns."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from unicodedata import normalize

from pyspark.sql import functions as F

from sparkrules.core.errors import InputError
from sparkrules.frames.sql.text import spark_text
from sparkrules.io.fields import numbers
from sparkrules.io.fields.inference import Inference, remedies
from sparkrules.io.fields.spelling import PADDING, Spelling
from sparkrules.io.reading.names import listing
from sparkrules.io.reading.request import AS_WRITTEN, Needs
from sparkrules.io.refusals import OPAQUE_TRUE, refuse

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

log = logging.getLogger(__name__)

_UNCHANGED = Spelling(trimmed=False)


@dataclass(frozen=True)
class TextTable:
    frame: DataFrame
    """Under the final names. The columns in the sample are text still."""
    inference: Inference
    is_whole: bool
    """Whether the sample holds every row."""
    format: str
    texts: Collection[str]
    """The columns that the file itself holds as text."""


@dataclass(frozen=True)
class _Alike:
    """Columns of one spelling, read as one array: Spark takes long to plan an expression for each."""

    spelling: Spelling
    names: list[str]
    cleaned: str
    """SQL for the array of their cleaned cells."""

    @property
    def misfits(self) -> str:
        return f"transform({self.cleaned}, cell -> IF({self.spelling.misfit('cell')}, cell, NULL))"

    @property
    def values(self) -> str:
        if self.spelling.type == "string":
            return self.cleaned
        name = f"array({', '.join(map(spark_text, self.names))})[place]"
        message = f"Column {{}} is read as {self.spelling.type}, but holds {{}}. {remedies('COLUMN')}"
        value = f"coalesce({self.spelling.value('cell')}, {refuse(message, name, 'cell')})"
        return f"transform({self.cleaned}, (cell, place) -> IF(cell IS NULL, NULL, {value}))"


def convert(table: TextTable, needs: Needs) -> DataFrame:
    """Types come from the sample. Where there are more rows, a pass checks that they all fit."""
    columns = {name: f"c{place}" for place, name in enumerate(table.frame.columns)}
    cells = table.frame.toDF(*columns.values())
    inference = table.inference
    spellings = {name: _spelling(inference, name, needs) for name in inference.sample}
    # Only Spark tells how it prints a value, and so whether a copied column can take a type.
    unchecked = {name: one for name, one in spellings.items() if one.verbatim or not table.is_whole}
    while misfits := _find_misfits(cells, _alike(columns, unchecked)):
        sample = {name: [*seen, *misfits.get(name, ())] for name, seen in inference.sample.items()}
        inference = replace(inference, sample=sample)
        unchecked = {name: _revised(inference, name, needs, spellings[name]) for name in misfits}
        spellings |= unchecked
    spellings = {name: spelling for name, spelling in spellings.items() if spelling != _UNCHANGED}
    _report(inference, spellings)
    originals = {}
    if needs.written_as in ("csv", table.format):
        restored = (name for name in spellings if name in table.texts and name not in inference.source.types)
        originals = {AS_WRITTEN + name: columns[name] for name in restored}
    return _typed(cells, columns | originals, _alike(columns, spellings))


def _spelling(inference: Inference, name: str, needs: Needs) -> Spelling:
    if needs.uses(name, inference.source):
        found = inference.spelling(name, inference.source.types.get(name) or needs.types.get(name))
        return replace(found, aliases=_aliases(needs.categories.get(name, frozenset()), found))
    if not needs.copies(name) or needs.written_as == "csv" or inference.quotes_text:
        return _UNCHANGED
    try:
        found = inference.spelling(name, None)
    except InputError:
        return _UNCHANGED
    return _UNCHANGED if found.type == "string" else Spelling(found.type, ("",), trimmed=False, verbatim=True)


def _aliases(categories: frozenset[str], spelling: Spelling) -> tuple[tuple[str, str], ...]:
    """Categories that cleaning would alter, and accents in their other encoding, as macOS may save them."""
    forms = {normalize(form, value): value for value in sorted(categories) for form in ("NFC", "NFD")}
    altered = (v for v in categories if v in spelling.missing or v != v.strip(PADDING) or "\r\n" in v)
    others = ((form, value) for form, value in forms.items() if form not in categories)
    return (*others, *((value, value) for value in sorted(altered)))


def _revised(inference: Inference, name: str, needs: Needs, before: Spelling) -> Spelling:
    """The spelling of a column whose sample now ends in cells that did not fit."""
    if before.verbatim:
        return _UNCHANGED
    if (after := _spelling(inference, name, needs)) != before:
        return after
    # Spark cannot read the cell, although it has the right shape: 2024-02-30, say.
    if before.undecided:
        return replace(before, undecided=False)
    cell = inference.sample[name][-1][:80]
    raise InputError(f"Column {name!r} is read as {before.type}, but holds {cell!r}. {remedies(name)}")


def _alike(columns: Mapping[str, str], spellings: Mapping[str, Spelling]) -> Iterator[_Alike]:
    groups = defaultdict(list)
    for name, spelling in spellings.items():
        groups[spelling].append(name)
    for spelling, names in groups.items():
        cells = ", ".join(columns[name] for name in names)
        yield _Alike(spelling, names, f"transform(array({cells}), cell -> {spelling.cleaned('cell')})")


def _find_misfits(cells: DataFrame, groups: Iterable[_Alike]) -> dict[str, list[str]]:
    """For each column with cells that do not fit, the first and the last of them in sorted order."""
    checked = [group for group in groups if group.spelling.type != "string" or group.spelling.undecided]
    names = [name for group in checked for name in group.names]
    if not names:
        return {}
    log.info("Checking that every row fits the types of %d columns.", len(names))
    misfits = ", ".join(group.misfits for group in checked)
    stacked = cells.selectExpr(f"posexplode(concat({misfits})) AS (place, cell)").where("cell IS NOT NULL")
    ends = stacked.groupBy("place").agg(F.min("cell"), F.max("cell"))
    return {names[place]: pair for place, *pair in ends.collect()}


def _typed(cells: DataFrame, columns: Mapping[str, str], groups: Iterable[_Alike]) -> DataFrame:
    arrays, values = [], dict(columns)
    for number, group in enumerate(groups):
        # Or a later filter would convert the whole array again for each column that it tests.
        arrays.append(f"IF({OPAQUE_TRUE}, {group.values}, NULL) AS alike{number}")
        values |= {name: f"alike{number}[{place}]" for place, name in enumerate(group.names)}
    return cells.selectExpr("*", *arrays).selectExpr(*values.values()).toDF(*values)


def _report(inference: Inference, spellings: dict[str, Spelling]) -> None:
    by_type = defaultdict(list)
    for name, spelling in spellings.items():
        written = spelling.date_format or ("decimal comma" if spelling.decimal == "," else "")
        by_type[spelling.type + (f" ({written})" if written else "")].append(name)
        _report_doubts(inference, name, spelling)
    for kind, names in by_type.items():
        log.info("Read as %s: %s.", kind, listing(names))


def _report_doubts(inference: Inference, name: str, spelling: Spelling) -> None:
    words = set(spelling.missing).intersection(inference.sample[name]) - {"", *dict(spelling.aliases)}
    if words and inference.source.missing is None:
        log.info("In %r, %s is read as missing (see --missing).", name, listing(map(repr, sorted(words))))
    cells = inference.values[name]
    if spelling.type == "string" and name not in inference.source.types:
        others = [cell for cell in cells if not numbers.resembles_number(cell)]
        if 0 < len(others) < len(cells) / 2:
            log.warning("%r is read as text, because it holds %r among its numbers.", name, others[0][:80])
