"""Long texts are binned by digest, so that a fit never moves more than a few bytes of any value.

Spark and pandas make the same digests. The few long texts that a rule may name are fetched afterwards.
"""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh64_intdigest

SPARK_HASH_SEED = 42
LONGEST_PLAIN_TEXT = 64
"""In bytes. A longer text arrives as a digest that starts with its length."""
_DIGEST_BYTES = LONGEST_PLAIN_TEXT + 1
"""Longer than any plain text, so that none is mistaken for a digest."""
LONG_BYTES = bytes(_DIGEST_BYTES)
"""Stands for every long value of a binary column. No rule names it."""


def digested_sql(column: str) -> str:
    digest = f"rpad(concat(octet_length({column}), ' ', xxhash64({column})), {_DIGEST_BYTES})"
    return f"IF(octet_length({column}) > {LONGEST_PLAIN_TEXT}, {digest}, {column})"


def digested(values: pa.Array) -> pa.Array:
    """`digested_sql`, for a column of any type."""
    if values.type != pa.string() or (pc.max(pc.binary_length(values)).as_py() or 0) <= LONGEST_PLAIN_TEXT:
        return values
    encoded = values.cast(pa.binary()).dictionary_encode()
    texts = [_digest(text.as_py()) for text in encoded.dictionary]
    return pa.array(texts, pa.binary()).take(encoded.indices).view(pa.string())


def texts_among(values: pa.Array, digests: Collection[str]) -> pa.Array:
    distinct = values.unique()
    return distinct.filter(pc.is_in(digested(distinct), value_set=pa.array(list(digests), pa.string())))


def _digest(text: bytes) -> bytes:
    if len(text) <= LONGEST_PLAIN_TEXT:
        return text
    signed = np.uint64(xxh64_intdigest(text, SPARK_HASH_SEED)).astype(np.int64)
    return f"{len(text)} {signed}".ljust(_DIGEST_BYTES).encode()
