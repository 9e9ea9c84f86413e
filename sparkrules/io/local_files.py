"""The small text files that people edit and read: configs, rules, reports."""

import json
import os
from pathlib import Path

from sparkrules.core.errors import InputError, storage_failure
from sparkrules.io.paths import is_url
from sparkrules.io.writing.staging import put_in_place, stage_beside

_LARGEST = 64 << 20
_OTHER_PROGRAMS = (
    ".html",
    ".json",
    ".pdf",
    ".docx",
    ".xlsx",
    ".xls",
    ".csv",
    ".parquet",
    ".png",
    ".zip",
    ".gz",
)


def read_text(path: str) -> str:
    try:
        with Path(path).open("rb") as stream:
            data = stream.read(_LARGEST + 1)
    except OSError as error:
        raise storage_failure(f"Cannot read {path}: {error.strerror}.", error) from error
    if len(data) > _LARGEST:
        raise InputError(f"{path} is over the limit of {_LARGEST >> 20} MB for a config or for rules.")
    try:
        # PowerShell's `>` writes UTF-16, and Notepad a byte-order mark.
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} of {path} is not UTF-8 text. Save the file as UTF-8.") from error


def check_writable(path: str, own_ending: str) -> None:
    """Called before the work, so that a slip in a name does not cost its result."""
    if (ending := Path(path).suffix.lower()) in set(_OTHER_PROGRAMS) - {own_ending}:
        raise InputError(f"{path} cannot be written as {ending}. End its name in {own_ending}.")
    if is_url(path):
        raise InputError(f"{path} is not a local path. This file is written by the driver, to its own disk.")
    target = Path(path).absolute()
    nearest = next(place for place in (target, *target.parents) if place.exists())
    if nearest.is_dir() == (nearest == target) or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write the file {path}: {nearest} is in the way, or is not writable.")


def write_text(path: str, text: str) -> None:
    """Replaces the file in one step, so that a scheduler never reads half of it."""
    target = Path(path)
    if target.exists() and not target.is_file():
        target.write_text(text, encoding="utf-8")  # A pipe or a device, which must not be replaced.
        return
    target = target.resolve()
    with stage_beside(target) as stage:
        (stage / "text").write_text(text, encoding="utf-8")
        put_in_place(stage / "text", target, overwrite=True)
