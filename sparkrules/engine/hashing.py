"""Randomness that comes from a row's content and a salt, never from where the row stands."""

import numpy as np

from sparkrules.core.compiled import compiled, inlined


@inlined
def mix(value: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64: every input bit moves every output bit."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@compiled
def row_keys(codes: np.ndarray) -> np.ndarray:
    factors = np.empty(codes.shape[1], np.uint64)
    for column in range(len(factors)):
        factors[column] = mix(np.uint64(column + 1)) | np.uint64(1)
    keys = np.empty(len(codes), np.uint64)
    for row in range(len(codes)):
        total = np.uint64(1)
        for column in range(len(factors)):
            total += factors[column] * np.uint64(codes[row, column])
        keys[row] = mix(total)
    return keys


@compiled
def salted(keys: np.ndarray, salt: int) -> np.ndarray:
    result = np.empty_like(keys)
    for row in range(len(keys)):
        result[row] = mix(keys[row] ^ np.uint64(salt))
    return result


@compiled
def first_occurrences(codes: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each content, and each row's place among those. Equal keys are not trusted."""
    size = 16
    while size < 2 * len(keys):
        size *= 2
    table = np.full(size, -1, np.int32)
    kept, place, count = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64), 0
    for row in range(len(keys)):
        slot = np.int64(keys[row] >> np.uint64(1)) & (size - 1)
        while table[slot] >= 0:
            other = table[slot]
            same = keys[other] == keys[row]
            for column in range(codes.shape[1] if same else 0):
                same &= codes[other, column] == codes[row, column]
            if same:
                break
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot], kept[count], place[row] = row, row, count
            count += 1
        else:
            place[row] = place[table[slot]]
    return kept[:count], place
