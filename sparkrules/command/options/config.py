"""Options from a YAML file. Each value stays text until its option reads it, so `no` and `007` survive."""

from __future__ import annotations

from typing import Any, cast

import click
import yaml

from sparkrules.command.options.kinds import Exact, Listed, Lists, Names, Pairs
from sparkrules.core.errors import InputError, suggestion
from sparkrules.io.local_files import read_text

_NOTHING = ("", "~", "null")


def load_config(context: click.Context, _: click.Parameter, path: str | None) -> None:
    """Top-level keys serve every command that has them, and a section named for a command serves it alone."""
    if path is None:
        return
    commands = cast(click.Group, context.find_root().command).commands
    known = {name: _parameters(command) for name, command in commands.items()}
    top = _entries(_parse(path), path, [*commands, *(key for keys in known.values() for key in keys)])
    sections = {name: _entries(top.pop(name, None), path, list(known[name])) for name in commands}
    mine = known[str(context.command.name)]
    chosen = top | sections[str(context.command.name)]
    context.default_map = {
        key: _value(node, mine[key], path)
        for key, node in chosen.items()
        if key in mine and not _is_null(node)
    }


def _parameters(command: click.Command) -> dict[str, click.Parameter]:
    return {str(one.name): one for one in command.params if one.name != "config"}


def _parse(path: str) -> yaml.Node | None:
    try:
        return yaml.compose(read_text(path), Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}, is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error


def _fault(node: yaml.Node, path: str, message: str) -> InputError:
    return InputError(f"{path}, line {node.start_mark.line + 1}: {message}")


def _is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in _NOTHING


def _entries(node: yaml.Node | None, path: str, known: list[str]) -> dict[str, yaml.Node]:
    if node is None or _is_null(node):
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise _fault(node, path, "expected options written as `name: value`.")
    entries = {}
    for key, value in node.value:
        name = _text(key, path, "A key").replace("-", "_")
        if name not in known:
            raise _fault(key, path, f"there is no option {key.value!r} here.{suggestion(name, known)}")
        if name in entries:
            raise _fault(key, path, f"{key.value!r} is given twice.")
        entries[name] = value
    return entries


def _text(node: yaml.Node, path: str, subject: str) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _fault(node, path, f"{subject} takes one value, not a list or a mapping.")
    return node.value


def _items(node: yaml.Node, path: str, name: str) -> list[str]:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return [_text(item, path, f"An item of {name}") for item in items]


def _value(node: yaml.Node, parameter: click.Parameter, path: str) -> Any:
    name = str(parameter.name)
    if isinstance(parameter, Pairs) and isinstance(node, yaml.MappingNode):
        return [Exact(f"{_text(key, path, name)}={_text(value, path, name)}") for key, value in node.value]
    if isinstance(parameter, Lists) and isinstance(node, yaml.MappingNode):
        return [Listed(_text(key, path, name), _items(value, path, name)) for key, value in node.value]
    if isinstance(parameter, Names):
        if isinstance(node, yaml.SequenceNode):
            return list(map(Exact, _items(node, path, name))) or [""]
        return [_text(node, path, name)]
    text = _text(node, path, name)
    try:
        return parameter.type.convert(text, parameter, None)
    except click.BadParameter as error:
        raise _fault(node, path, f"{name}: {error.message}") from error
