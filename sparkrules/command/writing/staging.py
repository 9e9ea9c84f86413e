"""Local output is written aside, then put in place by one system call."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from sparkrules.errors import InputError

_PREFIX = ".sparkrules-stage-"


@contextmanager
def stage_beside(target: Path) -> Iterator[Path]:
    """An empty hidden folder on the target's disk. Its lock tells later runs that it is still in use."""
    target.parent.mkdir(parents=True, exist_ok=True)
    _sweep(target.parent)
    stage = target.with_name(_PREFIX + uuid.uuid4().hex)
    stage.mkdir()
    try:
        with FileLock(stage / "lock"):
            (stage / "work").mkdir()
            yield stage / "work"
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _sweep(folder: Path) -> None:
    """Removes what killed runs left."""
    for work in folder.glob(f"{_PREFIX}*/work"):
        # Timeout is an OSError: that run is alive.
        with suppress(OSError), FileLock(work.with_name("lock"), timeout=0):
            shutil.rmtree(work.parent)


def can_swap_folders(beside: Path) -> bool:
    """Network and FUSE file systems cannot, and only trying tells."""
    with stage_beside(beside) as stage:
        (stage / "a").mkdir()
        (stage / "b").mkdir()
        try:
            _swap(stage / "a", stage / "b")
        except (OSError, NotImplementedError):
            return False
    return True


def put_in_place(result: Path, target: Path, *, overwrite: bool) -> None:
    _flush(result)
    if not target.exists() or (target.is_dir() and result.is_dir() and not any(target.iterdir())):
        result.replace(target)
    elif not overwrite:
        raise InputError(f"{target} was made by something else while this command ran. It is left as it is.")
    elif result.is_file() and target.is_file():
        result.replace(target)
    else:
        _swap(result, target)


def _swap(first: Path, second: Path) -> None:
    from atomicswap import swap  # Raises NotImplementedError where the system has no such call.

    swap(first, second)


def _flush(result: Path) -> None:
    """So that a power cut cannot leave the new name over unwritten bytes."""
    for file in filter(Path.is_file, (result, *result.rglob("*"))):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())
