"""One hash of a row's content, computed by Spark's `xxhash64` and, to the same bits, here.

Every value is hashed as a double or as the hash of its text, so a column that pandas holds as
float and Spark as bigint still gives the same sample.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
from xxhash import xxh64_intdigest

from sparkrules.core.compiled import ROWS_WORTH_THREADS, compiled, map_in_threads
from sparkrules.core.types import ColumnType
from sparkrules.frames.arrow.arrays import as_numbers
from sparkrules.frames.long_texts import SPARK_HASH_SEED
from sparkrules.frames.sql.templates import TEMPLATES

_PRIMES = np.array(
    [0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5],
    np.uint64,
)
_AS_NUMBER = TEMPLATES["spark"].micros | {"boolean": "int({})", "date": "unix_date({})"}


def row_hash_sql(types: Mapping[str, ColumnType], seed: int) -> str:
    """For columns whose names need no quoting. Nulls get a value, because `xxhash64` would skip them."""
    words = [
        f"xxhash64({name})"
        if kind in ("string", "binary")
        else f"coalesce(double({_AS_NUMBER.get(kind, '{}').format(name)}), double('NaN'))"
        for name, kind in types.items()
    ]
    return f"xxhash64({seed}L, {', '.join(words)})"


def row_hashes(columns: Iterable[pa.Array], rows: int, seed: int) -> np.ndarray:
    hashes = np.full(rows, SPARK_HASH_SEED, np.uint64)
    _absorb(hashes, np.full(rows, seed, np.int64).view(np.uint64))
    listed = list(columns)
    spread = map_in_threads if len(listed) > 1 and rows > ROWS_WORTH_THREADS else map
    for start in range(0, len(listed), 8):
        for words in spread(_words, listed[start : start + 8]):
            _absorb(hashes, words)
    return hashes.view(np.int64)


def _words(values: pa.Array) -> np.ndarray:
    if values.type in (pa.string(), pa.binary()):
        encoded = values.dictionary_encode()
        known = [
            xxh64_intdigest(text, SPARK_HASH_SEED)
            for text in encoded.dictionary.cast(pa.binary()).to_pylist()
        ]
        return np.array([*known, SPARK_HASH_SEED], np.uint64)[
            encoded.indices.fill_null(len(known)).to_numpy()
        ]
    numbers, present = as_numbers(values.cast(pa.int8()) if pa.types.is_boolean(values.type) else values)
    return np.where(present, numbers + 0.0, np.nan).view(np.uint64)  # Adding zero turns -0.0 into 0.0.


@compiled
def _absorb(hashes: np.ndarray, words: np.ndarray) -> None:
    """XXH64 of each eight-byte word, seeded with the hash so far."""
    for row in range(len(hashes)):
        word = words[row] * _PRIMES[1]
        word = (word << np.uint64(31) | word >> np.uint64(33)) * _PRIMES[0]
        state = (hashes[row] + _PRIMES[4] + np.uint64(8)) ^ word
        state = (state << np.uint64(27) | state >> np.uint64(37)) * _PRIMES[0] + _PRIMES[3]
        state = (state ^ state >> np.uint64(33)) * _PRIMES[1]
        state = (state ^ state >> np.uint64(29)) * _PRIMES[2]
        hashes[row] = state ^ state >> np.uint64(32)
