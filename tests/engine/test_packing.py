import numpy as np
import pytest

from sparkrules.binning.binning import Layout
from sparkrules.engine.block import Block
from sparkrules.engine.spark.packing import PackedFormat


def cell_format(sizes, classes, extras=()):
    return PackedFormat(Layout(np.cumsum([0, *sizes]), np.empty(0), classes), extras)


@pytest.mark.parametrize("extras", [(), ("weights",), ("multiplicity", "weights", "effective_weights")])
@pytest.mark.parametrize("seed", range(5))
def test_rows_come_back_from_packing_unchanged(seed, extras):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([2, 3, 4, 5, 255, 256, 257, 4_097, 2**16], rng.integers(1, 40))
    limits = np.append(sizes, rng.choice([1, 2, 1_000]))
    codes = np.vstack([rng.integers(0, limits, (999, len(limits))), limits - 1]).astype(np.uint16)
    block = Block.of(codes, **{name: rng.integers(1, 2**62, len(codes)) for name in extras})
    cells = cell_format(sizes, int(limits[-1]), extras)

    # Sliced, as Spark may hand them back.
    (batch,) = cells.write(block)
    read = Block.concatenate(list(cells.read([batch[:1], batch[:0], batch[1:]])))
    for name in ("codes", "weights", "multiplicity", "effective_weights"):
        np.testing.assert_array_equal(getattr(read, name), getattr(block, name))


def test_sixty_four_bits_of_codes_travel_as_eight_bytes():
    (batch,) = cell_format([256] * 7 + [128], 2).write(Block.of(np.zeros((10, 9), np.uint16)))
    assert sum(map(len, batch["block"].to_pylist())) == 80
