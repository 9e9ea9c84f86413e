"""Python in another process: the command, as a user starts it, and installers."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path


def python(*arguments: object, interpreter: Path | str = sys.executable) -> subprocess.CompletedProcess[str]:
    command = [str(part) for part in (interpreter, *arguments)]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(f"{' '.join(command)} exited with {finished.returncode}:\n{finished.stderr}")
    return finished


def command(*arguments: object) -> None:
    python("-m", "sparkrules", *arguments)


def uv(*arguments: object) -> None:
    python("-m", "uv", *arguments)
