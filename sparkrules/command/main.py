"""The entry points: arguments in, an exit code out, and never a stack trace unless asked for."""

import io
import logging
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from sparkrules import __version__
from sparkrules.command.failures import describe
from sparkrules.command.subcommands.edit import edit
from sparkrules.command.subcommands.evaluate import evaluate
from sparkrules.command.subcommands.predict import predict
from sparkrules.command.subcommands.publish import publish
from sparkrules.command.subcommands.show import show
from sparkrules.command.subcommands.train import train
from sparkrules.core.errors import InputError, suggestion


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, name: str) -> click.Command:
        if name not in self.commands:
            raise InputError(f"There is no command {name!r}.{suggestion(name, self.commands)} See --help.")
        return self.commands[name]


@click.group(
    cls=_Commands,
    commands=[train, predict, evaluate, show, edit, publish],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="sparkrules")
def sparkrules() -> None:
    """Learn short, readable IF-THEN rules from tables of any size, and put them to work."""


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command in this process, and returns its exit code."""
    arguments = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    state = {"verbose": False}
    try:
        with _log_to_stderr():
            sparkrules.main(arguments, "sparkrules", standalone_mode=False, obj=state)
    except (Exception, KeyboardInterrupt) as error:
        if state["verbose"]:
            traceback.print_exc()
        code, line = describe(error)
        sys.stdout.flush()
        print(line, file=sys.stderr, flush=True)
        return code
    return 0


def run(argv: Sequence[str] | None = None) -> None:
    """Exits only on failure, because Databricks counts even `sys.exit(0)` as a failed task."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Rules sent to a file must read back, whatever the locale.
    if code := main(argv):
        sys.exit(code)


@contextmanager
def _log_to_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("sparkrules"), logging.StreamHandler()
    level, propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate
