"""Orange's CN2 with its defaults. Orange pins its own libraries, so it gets its own environment."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.comparison import Outcome
from benchmarks.peers.coding import Coded
from benchmarks.processes import python, uv
from benchmarks.tables import Split

PACKAGE = "orange3==3.40.0"


def fit_orange(splits: Sequence[Split], work: Path) -> Iterator[Outcome]:
    folder = work / "orange"
    interpreter, questions = folder / "bin" / "python", folder / "tables.json"
    uv("venv", "--allow-existing", "--python", sys.executable, folder)
    uv("pip", "install", "--python", interpreter, PACKAGE)
    tables = [Coded.of(split) for split in splits]
    questions.write_text(json.dumps([(t.values.tolist(), t.categories, t.train_rows) for t in tables]))
    answers = python("-I", Path(__file__).with_name("orange_script.py"), questions, interpreter=interpreter)
    for table, answer in zip(tables, answers.stdout.splitlines(), strict=True):
        yield table.outcome(*json.loads(answer))
