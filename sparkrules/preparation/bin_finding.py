"""Finding every column's bins from a sample that is the same for pandas and Spark."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.binning.binning import Binning, ColumnBins
from sparkrules.binning.categories import CategoryBins, fit_categories
from sparkrules.binning.edges import Resolution
from sparkrules.binning.features import Feature
from sparkrules.binning.grades import as_grades, places_in_order
from sparkrules.binning.ordered import OrderedBins, fit_ordered, with_strict_bound_at
from sparkrules.binning.special_codes import AmountBins, is_code
from sparkrules.core.compiled import ROWS_WORTH_THREADS, map_in_threads
from sparkrules.core.errors import TABLE_CHANGED, InputError
from sparkrules.core.names import ORDER_OPS
from sparkrules.core.terms import DIFFERENCE, RATIO, op_of
from sparkrules.engine.statistics.sample import share_out
from sparkrules.frames.arrow.arrays import as_numbers, require_utf8
from sparkrules.frames.arrow.terms import values_of
from sparkrules.frames.long_texts import digested
from sparkrules.preparation.raw_rows import RawRows
from sparkrules.preparation.training_rows import TrainingRows

_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 250_000, 10_000, 8_000_000
_ATTEMPTS = 3
_PIVOTS: dict[str | None, int] = {DIFFERENCE: 0, RATIO: 1}
"""What a pair gives where its two columns are equal."""
_DIGITS = 9


def sample_for_bins(source: TrainingRows, columns: int, seed: int) -> RawRows:
    """A small table whole. Of a large one equally many rows of each class, so a rare one is all there."""
    sizes = source.class_sizes.rows
    budget = max(min(_MOST_ROWS, _MOST_VALUES // columns), _FEWEST_ROWS)
    if sizes.sum() <= budget:
        return source.all_rows()
    quotas = share_out(budget // 2, sizes)
    rates = quotas / sizes
    for _ in range(_ATTEMPTS):
        cutoffs = np.array([min(int(rate * 2**64) - 2**63, 2**63 - 1) for rate in rates.tolist()])
        sample = source.sample(cutoffs, seed)
        # Duplicates of a row are drawn together, so a table of few distinct rows needs a higher rate.
        found = np.bincount(sample.labels, minlength=len(sizes))
        short = (found < quotas / 8) & (rates < 1)
        if not short.any():
            break
        rates = np.where(short, np.minimum(rates * quotas / (found + 1), 1), rates)
    return sample


def find_bins(
    sample: RawRows, features: Sequence[Feature], classes: int, resolution: Resolution, zone: str
) -> Binning:
    labels, copies = sample.labels, sample.copies

    def ordered(feature: Feature, values: pa.Array) -> OrderedBins:
        return fit_ordered(feature, values, labels, copies, resolution, not sample.is_whole)

    def fit(feature: Feature) -> list[ColumnBins]:
        values = values_of(feature.name, sample.features, zone)
        if feature.is_categorical:
            return [fit_categories(feature, values, labels, copies)]
        if feature.order is not None:
            return [as_grades(ordered(feature, places_in_order(values, feature.order)))]
        if feature.codes is not None:
            coded = is_code(values, feature.codes)
            bounds_only = replace(feature, ops=[op for op in feature.ops if op in ORDER_OPS])
            rows = coded.to_numpy(zero_copy_only=False)
            return [
                AmountBins(**vars(ordered(bounds_only, pc.if_else(coded, None, values)))),
                fit_categories(feature, values.filter(coded), labels[rows], copies[rows]),
            ]
        if (pivot := _PIVOTS.get(op_of(feature.name))) is not None:
            values = _without_noise(values)
            return [with_strict_bound_at(pivot, ordered(feature, values), values)]
        return [ordered(feature, values)]

    spread = map_in_threads if len(sample) > ROWS_WORTH_THREADS else map
    return Binning([bins for some in spread(fit, features) for bins in some], classes, zone)


def _without_noise(values: pa.Array) -> pa.Array:
    """Or a threshold would fall between 0.3 - 0.2 and 0.4 - 0.3, which differ in their last digit."""
    if not pa.types.is_floating(values.type):
        return values
    numbers, present = as_numbers(values)
    with np.errstate(all="ignore"):
        scale = 10 ** np.clip(_DIGITS - np.ceil(np.log10(np.abs(numbers))), 0, 22)
        return pa.array(np.rint(numbers * scale) / scale, mask=~present)


def with_long_texts(binning: Binning, source: TrainingRows) -> Binning:
    """With the text behind each digest that a rule may name. Costs a pass only if there is one."""
    categorical = {
        bins.name: bins for bins in binning.columns if isinstance(bins, CategoryBins) and bins.digests
    }
    wanted = {name: bins.digests for name, bins in categorical.items()}
    if not wanted:
        return binning
    for name, texts in source.long_texts(wanted).items():
        require_utf8(texts, name)
        if len(texts) < len(wanted[name]):
            raise InputError(TABLE_CHANGED)
        by_digest = dict(zip(digested(texts).to_pylist(), texts.to_pylist(), strict=True))
        categorical[name] = replace(categorical[name], long_texts=by_digest)
    return replace(binning, columns=[categorical.get(bins.name, bins) for bins in binning.columns])


def free_text_notes(binning: Binning) -> list[str]:
    return [
        f"Column {bins.name!r} is free text. Its texts that occur once can give no rule, and were left out."
        for bins in binning.columns
        if isinstance(bins, CategoryBins) and bins.is_free_text
    ]
