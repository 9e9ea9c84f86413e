"""What the package takes from its process, and what it leaves behind there."""

import gc
import os
import sys
from pathlib import Path

import pytest

from sparkrules import CompactRules
from sparkrules.core import resources
from tests.learners.tables import orders, to_spark
from tests.platforms.processes import run

CHECKOUT = Path(__file__).parents[1]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_and_local_spark_keep_to_the_cores_of_the_process():
    script = """
import os, threading, time
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from sparkrules.command.session import _local_settings
from sparkrules.core.compiled import map_in_threads
threads = set(map_in_threads(lambda _: time.sleep(0.01) or threading.get_ident(), range(8)))
print(len(threads), _local_settings()["spark.sql.shuffle.partitions"])
"""
    assert run(sys.executable, "-c", script, cwd=CHECKOUT).stdout.split() == ["1", "2"]


def test_memory_is_the_containers_where_it_has_a_limit(monkeypatch, tmp_path):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(resources, "_MEMORY_LIMITS", [limit, tmp_path / "absent"])
    limit.write_text("1048576\n")
    assert resources.usable_memory() == 2**20
    limit.write_text("max\n")
    assert resources.usable_memory() == os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def test_a_fit_leaves_no_frozen_objects_in_the_users_workers(spark, tmp_path):
    def frozen(batches):
        import pyarrow as pa

        gc.collect()
        yield pa.record_batch([[gc.get_freeze_count()]], ["frozen"])

    CompactRules(label="outcome", collect_limit_mb=0).fit(to_spark(spark, orders(500), tmp_path))
    counts = spark.range(0, 8, 1, 8).mapInArrow(frozen, "frozen long").collect()
    assert max(row.frozen for row in counts) < 1000  # Python freezes a few hundred of its own.


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cache_file_that_was_cut_short_is_written_again(tmp_path, ending, kept):
    kernel = "from sparkrules.core.compiled import compiled\n@compiled\ndef twice(x):\n    return 2 * x\n"
    (tmp_path / "kernel.py").write_text(kernel + "print(twice(21), len(twice.stats.cache_hits))\n")
    env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def answer_and_hits():
        return run(sys.executable, "-c", "import kernel", cwd=tmp_path, env=env).stdout.split()

    answer_and_hits()
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * kept)])
    assert [answer_and_hits(), answer_and_hits()] == [["42", "0"], ["42", "1"]]
