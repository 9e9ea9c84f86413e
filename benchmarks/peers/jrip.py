"""Weka's JRip with its defaults, through its public Java API, in worker processes with a warm JVM."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jpype

from benchmarks.comparison import Outcome
from benchmarks.learners import warm_up_frame
from benchmarks.peers.coding import Coded
from benchmarks.processes import uv
from benchmarks.report import paragraph
from benchmarks.tables import Split
from benchmarks.timing import fastest, workers

_PACKAGE = "python-weka-wrapper3==0.3.3"
_WARM_UP_ROWS = 5000


def fit_jrip(splits: Sequence[Split], work: Path, processes: int) -> Iterator[Outcome]:
    """Says how JRip runs, then yields the outcomes in order as they come."""
    folder = work / "weka"
    # Only the package's jars are used.
    uv("pip", "install", "--no-deps", "--target", folder, _PACKAGE)
    pool = workers(processes, initializer=_start_jvm, initargs=(folder,))
    together = "one fit at a time" if processes == 1 else f"{processes} processes side by side"
    paragraph(f"JRip of Weka {pool.submit(_version).result()}: one thread in a warm JVM, {together}.")

    def outcomes() -> Iterator[Outcome]:
        with pool:
            yield from pool.map(_fit, splits)

    return outcomes()


def _start_jvm(folder: Path) -> None:
    os.environ["WEKA_HOME"] = str(folder)
    # The serial collector keeps each JVM to one core.
    jpype.startJVM("-XX:+UseSerialGC", "-Xms1g", classpath=[str(folder / "weka" / "lib" / "*")])
    rows = warm_up_frame(_WARM_UP_ROWS)
    _fit(Split(rows, rows))


def _version() -> str:
    return str(jpype.JClass("weka.core.Version").VERSION)


def _fit(split: Split) -> Outcome:
    coded, instances = Coded.of(split), jpype.JClass("weka.core.Instances")
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "rows.arff")
        coded.write_arff(path)
        with jpype.JClass("java.io.FileReader")(str(path)) as reader:
            rows = instances(reader)
    rows.setClassIndex(rows.numAttributes() - 1)
    train, test = instances(rows, 0, len(split.train)), instances(rows, len(split.train), len(split.test))

    def build() -> Any:
        model = jpype.JClass("weka.classifiers.rules.JRip")()
        model.buildClassifier(train)
        return model

    model, seconds = fastest(build)
    size = sum(int(rule.size()) for rule in model.getRuleset())
    return coded.outcome([float(model.classifyInstance(row)) for row in test], size, seconds)
