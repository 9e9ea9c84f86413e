"""Local output is written aside, then put in place by one system call."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from sparkrules.core.errors import InputError

_PREFIX = ".sparkrules-stage-"


@contextmanager
def stage_beside(target: Path) -> Iterator[Path]:
    """An empty hidden folder on the target's disk. Its lock tells later runs that it is still in use."""
    target.parent.mkdir(parents=True, exist_ok=True)
    _sweep(target.parent)
    stage = target.with_name(_PREFIX + uuid.uuid4().hex)
    stage.mkdir(_folder_mode(target))
    try:
        with FileLock(stage / "lock"):
            (stage / "work").mkdir()
            yield stage / "work"
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _folder_mode(target: Path) -> int:
    """Closed to those who may not read what the result replaces."""
    mode = target.stat().st_mode if target.exists() else 0o777
    return 0o700 | 0o070 * bool(mode & stat.S_IRGRP) | 0o007 * bool(mode & stat.S_IROTH)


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
    if target.exists():
        _inherit_access(result, target)
    if not target.exists() or (target.is_dir() and result.is_dir() and not any(target.iterdir())):
        result.replace(target)
    elif not overwrite:
        raise InputError(f"{target} was made by something else while this command ran. It is left as it is.")
    elif result.is_file() and target.is_file():
        result.replace(target)
    else:
        _swap(result, target)


def _inherit_access(result: Path, target: Path) -> None:
    """Permissions, owner and access lists: a folder takes the old folder's, and files an old file's."""
    old_file = target if target.is_file() else next(target.glob("part-*"), None)
    for new in (*result.glob("*"), result):
        old = old_file if new.is_file() else target if target.is_dir() else None
        if old is None:
            new.chmod(new.stat().st_mode & _folder_mode(target))
            continue
        status = old.stat()
        for owner in ((-1, status.st_gid), (status.st_uid, -1)) if hasattr(os, "chown") else ():
            with suppress(OSError):  # Only root may give a file away.
                os.chown(new, *owner)
        with suppress(PermissionError):  # Some mounts have no modes to set.
            shutil.copystat(old, new)
            os.utime(new)


def _swap(first: Path, second: Path) -> None:
    from atomicswap import swap  # Raises NotImplementedError where the system has no such call.

    swap(first, second)


def _flush(result: Path) -> None:
    """So that a power cut cannot leave the new name over unwritten bytes."""
    for file in filter(Path.is_file, (result, *result.rglob("*"))):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())
