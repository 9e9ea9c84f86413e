"""The command line: `python -m benchmarks SUITE... --data FOLDER --work FOLDER`."""

from __future__ import annotations

import sys
import traceback
from pathlib import Path
from typing import Any

import click

from benchmarks.learners import LEARNERS
from benchmarks.report import describe_machine, paragraph
from benchmarks.run import Run
from benchmarks.suites import SUITES
from benchmarks.timing import timed

_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
_COUNT = click.IntRange(min=1)
_LISTED = "\n".join(f"{name:10} {suite.__doc__}" for name, suite in SUITES.items())


@click.command(epilog=f"\b\nSuites, in the order in which they run:\n{_LISTED}")
@click.argument("suites", metavar="SUITE...", nargs=-1, required=True, type=click.Choice([*SUITES, "all"]))
@click.option("--data", type=_FOLDER, required=True, help="The folder of real tables and peers.csv.")
@click.option("--work", type=_FOLDER, required=True, help="Where generated tables and the peers are kept.")
@click.option(
    "--scale",
    type=click.FloatRange(0, 1, min_open=True),
    default=1.0,
    help="Shrinks every table to this share of its rows, for a smoke run.",
)
@click.option("--table", "tables", multiple=True, help="Only this real table. May be repeated.")
@click.option(
    "--learner", "learners", multiple=True, type=click.Choice(list(LEARNERS)), help="Only this learner."
)
@click.option("--seeds", type=_COUNT, help="How many seeds. Default: 3 on real tables and 2 on planted ones.")
@click.option("--processes", type=_COUNT, default=1, help="Fits side by side, for JRip and for accuracy.")
def main(suites: tuple[str, ...], **settings: Any) -> None:
    """Prints Markdown tables of each figure against its target. `all` runs every suite."""
    describe_machine()
    run = Run(**settings)
    if run.scale < 1:
        paragraph(f"**A smoke run, at {run.scale:g} of the rows. The targets are for the full size.**")
    failed = [name for name in SUITES if {name, "all"} & set(suites) and not _finishes(name, run)]
    run.stop_spark()
    if failed:
        sys.exit(f"These suites failed: {', '.join(failed)}")


def _finishes(name: str, run: Run) -> bool:
    """One suite's failure does not cost the rest of a long run."""
    paragraph(f"## {name}\n\n{SUITES[name].__doc__}")
    try:
        _, seconds = timed(lambda: SUITES[name].measure(run))
    except Exception:
        traceback.print_exc()
        paragraph("**This suite failed.**")
        return False
    paragraph(f"The suite took {seconds:.0f} s.")
    return True
