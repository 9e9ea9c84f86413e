"""The cores and the memory that this process may use, which in a container are not the machine's."""

import os
from functools import cache
from pathlib import Path

_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def usable_cores() -> int:
    from loky import cpu_count  # Here, since Spark's workers never ask and would wait for the import.

    return cpu_count()


def usable_memory() -> int:
    """In bytes."""
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 8 << 30
    limits = (path.read_text().strip() for path in map(Path, _MEMORY_LIMITS) if path.exists())
    return min([machine, *(int(limit) for limit in limits if limit.isdigit())])
