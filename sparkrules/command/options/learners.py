"""The flags of `train`, made from the fields of the learners' options so that each is declared once."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import Field, fields
from typing import Any

import click

from sparkrules.command.options.kinds import Decorator, Lists, NamedValues, Names, flag, together
from sparkrules.core.errors import InputError
from sparkrules.options import ALGORITHMS


class _Weights(NamedValues):
    """`--class-weight yes=5,no=1`, or one word such as `balanced`."""

    def gather(self, given: tuple[str, ...]) -> Any:
        if len(given) == 1 and "=" not in given[0]:
            return given[0]
        weights = super().gather(given)
        return {label: click.FLOAT.convert(text, self, None) for label, text in weights.items()} or None


def _declarations() -> dict[str, dict[str, Field[Any]]]:
    """For each option, its field in each algorithm that has it."""
    declared: dict[str, dict[str, Field[Any]]] = {}
    for algorithm, options in ALGORITHMS.items():
        for field in fields(options):
            declared.setdefault(field.name, {})[algorithm] = field
    return declared


def _help(by_algorithm: Mapping[str, Field[Any]]) -> str:
    meanings: dict[str, list[str]] = {}
    for algorithm, field in by_algorithm.items():
        is_plain = isinstance(field.default, str | int | float) and not isinstance(field.default, bool)
        text = field.metadata["help"] + (f" Default: {field.default}." if is_plain else "")
        meanings.setdefault(text, []).append(algorithm)
    return " ".join(
        text if len(algorithms) == len(ALGORITHMS) else f"[{', '.join(algorithms)}] {text}"
        for text, algorithms in meanings.items()
    )


def _flag(name: str, by_algorithm: Mapping[str, Field[Any]]) -> Decorator:
    annotations = " ".join(str(field.type) for field in by_algorithm.values())
    words = set(re.findall(r"\w+", annotations)) - {"None"}
    spelling = flag(name)
    kind: dict[str, Any] = {"metavar": "TEXT"}
    if {"Mapping", "Sequence"} <= words:
        kind = {"cls": Lists, "metavar": "NAME=A,B"}
    elif "Mapping" in words:
        kind = {"cls": _Weights, "metavar": "NAME=NUMBER"}
    elif words & {"Sequence", "tuple"}:
        kind = {"cls": Names}
    elif "Model" in words:
        kind = {"metavar": "MODEL"}
    elif words == {"bool"}:
        spelling, kind = f"{spelling}/--no-{spelling[2:]}", {"default": None}
    elif words <= {"int", "float"}:
        kind = {"type": float if "float" in words else int}
    return click.option(spelling, name, help=_help(by_algorithm), **kind)


learner_options = together(*(_flag(name, by_algorithm) for name, by_algorithm in _declarations().items()))


def chosen_options(algorithm: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user set. The learner has the defaults."""
    chosen = {name: value for name, value in given.items() if value is not None}
    for name, owners in _declarations().items():
        if name in chosen and algorithm not in owners:
            raise InputError(
                f"{flag(name)} is an option of --algorithm {' or '.join(owners)}, not {algorithm}."
            )
    return chosen
