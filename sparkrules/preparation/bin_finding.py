"""Finding every column's bins from a sample that is the same for pandas and Spark."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sparkrules.binning.binning import ROWS_WORTH_THREADS, Binning, ColumnBins
from sparkrules.binning.categories import CategoryBins, fit_categories
from sparkrules.binning.edges import Resolution
from sparkrules.binning.ordered import fit_ordered
from sparkrules.core.compiled import map_in_threads
from sparkrules.core.errors import TABLE_CHANGED, InputError
from sparkrules.engine.statistics.sample import share_out
from sparkrules.frames.arrow.arrays import require_utf8
from sparkrules.frames.long_texts import digested
from sparkrules.preparation.raw_rows import RawRows
from sparkrules.preparation.training_rows import TrainingRows

_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 250_000, 10_000, 8_000_000
_ATTEMPTS = 3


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
    sample: RawRows, classes: int, categorical: Collection[str], ops: Collection[str], resolution: Resolution
) -> Binning:
    multiplicity = np.ones(len(sample), np.int64) if sample.multiplicity is None else sample.multiplicity

    def fit(name: str) -> ColumnBins:
        values = sample.features[name]
        if name in categorical or values.type in (pa.string(), pa.bool_()):
            return fit_categories(name, values, sample.labels, multiplicity, ops)
        return fit_ordered(name, values, sample.labels, multiplicity, ops, resolution, not sample.is_whole)

    spread = map_in_threads if len(sample) > ROWS_WORTH_THREADS else map
    return Binning(list(spread(fit, sample.features)), classes, ops)


def with_long_texts(binning: Binning, source: TrainingRows) -> Binning:
    """With the text behind each digest that a rule may name. Costs a pass only if there is one."""
    categorical = {bins.name: bins for bins in binning.columns if isinstance(bins, CategoryBins)}
    wanted = {name: digests for name, bins in categorical.items() if (digests := bins.digests)}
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
