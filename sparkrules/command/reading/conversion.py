"""Turning a table of text cells into typed columns."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from unicodedata import normalize

from pyspark.sql import functions as F

from sparkrules.command.reading import numbers
from sparkrules.command.reading.inference import Inference, remedies
from sparkrules.command.reading.names import folded, listing
from sparkrules.command.reading.request import Needs
from sparkrules.command.reading.spelling import PADDING, Spelling
from sparkrules.command.reading.sql import refuse
from sparkrules.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

log = logging.getLogger(__name__)

_AS_WRITTEN = Spelling(trimmed=False)


@dataclass(frozen=True)
class TextTable:
    frame: DataFrame
    """Under the final names. The columns in the sample are text still."""
    inference: Inference
    is_whole: bool
    """Whether the sample holds every row."""


def convert(table: TextTable, needs: Needs) -> DataFrame:
    """Types come from the sample. Where there are more rows, a pass checks that they all fit."""
    names = table.frame.columns
    cells = table.frame.toDF(*(f"c{place}" for place in range(len(names))))
    inference = table.inference
    spellings = {name: _spelling(inference, name, needs) for name in inference.sample}
    unchecked = {} if table.is_whole else dict(spellings)
    while misfits := _find_misfits(cells, names, unchecked):
        sample = {name: [*seen, *misfits.get(name, ())] for name, seen in inference.sample.items()}
        inference = replace(inference, sample=sample)
        unchecked = {name: _spelling(inference, name, needs) for name in misfits}
        for name, revised in unchecked.items():
            if revised == spellings[name]:
                unchecked[name] = _give_up(inference, name, needs, revised, misfits[name][0])
        spellings |= unchecked
    _report(inference, spellings)
    values = (_value(f"c{place}", name, spellings.get(name)) for place, name in enumerate(names))
    return _cleaned(cells, names, spellings).selectExpr(*values).toDF(*names)


def _is_used(inference: Inference, name: str, needs: Needs) -> bool:
    source = inference.source
    if name in (*needs.required, *needs.optional, *source.types) or folded(name) in folded(
        source.where or ""
    ):
        return True
    return needs.uses_others and name not in needs.ignored


def _spelling(inference: Inference, name: str, needs: Needs) -> Spelling:
    if _is_used(inference, name, needs):
        found = inference.spelling(name, inference.source.types.get(name) or needs.types.get(name))
        return replace(found, aliases=_aliases(needs.categories.get(name, frozenset()), found))
    if needs.copied is not None and name not in needs.copied:
        return _AS_WRITTEN
    try:
        found = inference.spelling(name, None)
    except InputError:
        return _AS_WRITTEN
    return _AS_WRITTEN if found.type == "string" else found


def _aliases(categories: frozenset[str], spelling: Spelling) -> dict[str, str]:
    """Categories that cleaning would alter, and accents in their other encoding, as macOS may save them."""
    forms = {normalize(form, value): value for value in sorted(categories) for form in ("NFC", "NFD")}
    altered = (v for v in categories if v in spelling.missing or v != v.strip(PADDING) or "\r\n" in v)
    return {form: value for form, value in forms.items() if form not in categories} | {v: v for v in altered}


def _give_up(inference: Inference, name: str, needs: Needs, spelling: Spelling, cell: str) -> Spelling:
    """For a cell that Spark cannot read, although it has the right shape: 2024-02-30, say."""
    if spelling.undecided:
        return replace(spelling, undecided=False)
    if not _is_used(inference, name, needs):
        return _AS_WRITTEN
    before, after = _misfit_message(name, spelling)
    raise InputError(f"{before}{cell[:80]!r}{after}")


def _misfit_message(name: str, spelling: Spelling) -> tuple[str, str]:
    return f"Column {name!r} is read as {spelling.type}, but holds ", f". {remedies(name)}"


def _cleaned(cells: DataFrame, names: list[str], spellings: dict[str, Spelling]) -> DataFrame:
    return cells.selectExpr(
        *(
            f"{spellings[name].cleaned(f'c{place}')} AS c{place}" if name in spellings else f"c{place}"
            for place, name in enumerate(names)
        )
    )


def _find_misfits(cells: DataFrame, names: list[str], spellings: dict[str, Spelling]) -> dict[str, list[str]]:
    """For each column with cells that do not fit, the first and the last of them in sorted order."""
    checked = {name: one for name, one in spellings.items() if one.type != "string" or one.undecided}
    if not checked:
        return {}
    log.info("Checking that every row fits the types of %d columns.", len(checked))
    # A row for each cell, and a test for each spelling: a test for each column is slow to plan.
    places = {name: place for place, name in enumerate(names)}
    stacked = ", ".join(f"c{places[name]}" for name in checked)
    ends = (
        cells.selectExpr(f"posexplode(array({stacked})) AS (place, cell)")
        .selectExpr("place", _by_place(one.cleaned("cell") for one in checked.values()) + " AS cell")
        .where(_by_place(one.misfit("cell") for one in checked.values()))
        .groupBy("place")
        .agg(F.min("cell"), F.max("cell"))
    )
    return {list(checked)[place]: pair for place, *pair in ends.collect()}


def _by_place(expressions: Iterable[str]) -> str:
    places = defaultdict(list)
    for place, expression in enumerate(expressions):
        places[expression].append(str(place))
    branches = (f"WHEN place IN ({', '.join(some)}) THEN {expression}" for expression, some in places.items())
    return f"CASE {' '.join(branches)} END"


def _value(cell: str, name: str, spelling: Spelling | None) -> str:
    if spelling is None or spelling.type == "string":
        return cell
    before, after = _misfit_message(name, spelling)
    return f"coalesce({spelling.value(cell)}, IF({cell} IS NULL, NULL, {refuse(before, cell, after)}))"


def _report(inference: Inference, spellings: dict[str, Spelling]) -> None:
    by_type = defaultdict(list)
    for name, spelling in spellings.items():
        if spelling == _AS_WRITTEN:
            continue
        written = spelling.date_format or ("decimal comma" if spelling.decimal == "," else "")
        by_type[spelling.type + (f" ({written})" if written else "")].append(name)
        _report_doubts(inference, name, spelling)
    for kind, names in by_type.items():
        log.info("Read as %s: %s.", kind, listing(names))


def _report_doubts(inference: Inference, name: str, spelling: Spelling) -> None:
    words = set(spelling.missing).intersection(inference.sample[name]) - {"", *spelling.aliases}
    if words and inference.source.missing is None:
        log.info("In %r, %s is read as missing (see --missing).", name, listing(map(repr, sorted(words))))
    cells = inference.values[name]
    if spelling.type == "string" and name not in inference.source.types:
        others = [cell for cell in cells if not numbers.resembles_number(cell)]
        if 0 < len(others) < len(cells) / 2:
            log.warning("%r is read as text, because it holds %r among its numbers.", name, others[0][:80])
