import pyarrow as pa
import pytest

from sparkrules.frames.spark.mapping import held_back


@pytest.mark.parametrize("limit", [1, 2**20], ids=["on disk", "in memory"])
@pytest.mark.parametrize("count", [0, 1, 5])
def test_nothing_is_written_until_all_is_read(limit, count):
    batches = [pa.record_batch([pa.array([b"x" * size, None])], ["cell"]) for size in range(count)]
    unread, written = iter(batches), []
    for batch in held_back(iter, unread, limit):
        assert next(unread, None) is None
        written.append(batch)
    assert written == batches
