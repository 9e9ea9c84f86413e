"""The kinds of value that options take, read the same from the command line and from a config file."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click
from click.core import ParameterSource

from sparkrules.core.errors import InputError, suggestion

Decorator = Callable[[Any], Any]


class Exact(str):
    """An item of a config file's list, which is never split at its commas."""


class Choice(click.Choice):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value not in self.choices:
            self.fail(f"{value!r} is not one of {', '.join(self.choices)}.{suggestion(value, self.choices)}")
        return value


class Names(click.Option):
    """A list: `--keep a,b --keep '"c, d"'`. None where it is not given."""

    def __init__(self, *declarations: Any, **attributes: Any) -> None:
        attributes.setdefault("metavar", "A,B")
        attributes.update(multiple=True, type=click.UNPROCESSED)
        super().__init__(*declarations, **attributes)

    def process_value(self, ctx: click.Context, value: Any) -> Any:
        given = super().process_value(ctx, value)
        return self.gather(given if isinstance(given, tuple) else ())

    def gather(self, given: tuple[str, ...]) -> Any:
        lists = ([one] if isinstance(one, Exact) else _split(one) for one in given)
        return tuple(dict.fromkeys(str(name) for names in lists for name in names)) if given else None


class Pairs(Names):
    """A mapping: `--read-option a=1 --read-option b=2`."""

    def gather(self, given: tuple[str, ...]) -> Any:
        return dict(self.pair(one, one.partition("=")) for one in given)

    def pair(self, text: str, parts: tuple[str, str, str]) -> tuple[str, str]:
        if not (parts[0] and parts[1]):
            raise InputError(f"{self.opts[0]} takes {self.metavar}, not {text!r}.")
        return parts[0].strip(), parts[2]


class NamedValues(Pairs):
    """A mapping from the user's names to plain values: `--types code=string,fee=decimal(9,2)`."""

    def gather(self, given: tuple[str, ...]) -> Any:
        lists = ([one] if isinstance(one, Exact) else re.split(r",(?=.*=)(?![^(=]*\))", one) for one in given)
        return dict(self.pair(one, one.rpartition("=")) for items in lists for one in items)


class Lists(Names):
    """A list by name: `--codes score=-1,9999 --codes age=999`. Or, without names, one plain list."""

    def gather(self, given: tuple[Any, ...]) -> Any:
        named = [one if isinstance(one, Listed) else Listed.read(one) for one in given]
        if not any(named):
            return super().gather(given)
        if not all(named):
            raise InputError(f"{self.opts[0]} takes one list for all columns or lists by column, not both.")
        return {one.name: one.items for one in named if one}


@dataclass(frozen=True)
class Listed:
    name: str
    items: list[str]

    @staticmethod
    def read(text: str) -> Listed | None:
        """None if it names nothing, as `<=,!=` does not."""
        named = re.fullmatch(r"([^<>!=,]+)=(.*)", text)
        return named and Listed(named[1].strip(), _split(named[2]))


def _split(text: str) -> list[str]:
    return [name for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row]


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def flag(name: str) -> str:
    return "INPUT" if name == "input" else "--" + name.replace("_", "-")


def keep_one(options: dict[str, Any], first: str, second: str, *, required: bool = True) -> None:
    """For two options that exclude each other. One on the command line replaces the other in the config."""
    given = [name for name in (first, second) if options[name]]
    context = click.get_current_context()
    configured = [name for name in given if context.get_parameter_source(name) is ParameterSource.DEFAULT_MAP]
    if len(given) == 2 and len(configured) == 1:
        options[configured[0]] = None
    elif len(given) == 2:
        raise InputError(f"Give {flag(first)} or {flag(second)}, not both.")
    elif required and not given:
        raise InputError(f"Give {flag(first)} or {flag(second)}.")
