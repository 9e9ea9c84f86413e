"""Reading the printed form into header lines, rule lines and their comments."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from sparkrules.core.errors import InputError
from sparkrules.core.rules import DEFAULT_ID
from sparkrules.core.spelling import HEADER_KEYS, SPACED_KEYS, visible
from sparkrules.formats.text.syntax import WrittenRule, read
from sparkrules.models.checks import MAX_RULES
from sparkrules.models.ids import ID, checked_id

MAX_CHARACTERS = 5_000_000
_HEADERS = (*HEADER_KEYS, *SPACED_KEYS)
_KEY = re.compile(rf"({'|'.join(SPACED_KEYS)}|{ID.pattern})[ \t]*:", re.IGNORECASE)


@dataclass(frozen=True)
class HeaderLine:
    number: int
    parts: list[Any]
    """As in grammar.lark, with None for a part that is left out."""
    comment: str


@dataclass(frozen=True)
class RuleLine:
    number: int
    id: str
    """Empty if none is written."""
    rule: WrittenRule
    comment: str


@dataclass
class Document:
    header: dict[str, HeaderLine] = field(default_factory=dict)
    rules: list[RuleLine] = field(default_factory=list)
    """The default is the last."""
    notes: list[str] = field(default_factory=list)

    @property
    def has_default(self) -> bool:
        return bool(self.rules) and self.rules[-1].id == DEFAULT_ID

    def parts(self, key: str, absent: Any) -> Any:
        return (self.header[key].parts or absent) if key in self.header else absent

    def line_of(self, key: str) -> int:
        """What a missing header line would say comes from the rules, so its faults go to the first."""
        return (self.header.get(key) or self.rules[0]).number


@contextmanager
def on_line(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Line {number}: {error}") from None


def require_text(text: Any) -> None:
    if not isinstance(text, str):
        raise InputError(f"Rules are parsed from text, not from {type(text).__name__}.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"Rule text is limited to {MAX_CHARACTERS:,} characters, and has {len(text):,}.")


def read_document(text: str) -> Document:
    """A comment belongs to the line that it ends or precedes. Those at the end go to the default."""
    require_text(text)
    document = Document()
    comments: list[str] = []
    seen: dict[str, int] = {}
    for number, raw in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), start=1):
        line = raw.strip()
        keyed = _KEY.match(line)
        key, body = (keyed[1], line[keyed.end() :].strip()) if keyed else ("", line)
        key = key.lower() if key.lower() in (*_HEADERS, DEFAULT_ID) else key
        if line.startswith("#"):
            comments.append(line[1:])
        elif key == "note":
            document.notes.append(_note(number, body))
        elif line:
            with on_line(number):
                _add_line(document, number, key, body, comments)
                if key and seen.setdefault(key, number) != number:
                    raise InputError(f"{key!r} is already used on line {seen[key]}.")
            comments = []
    if not document.has_default:
        last = document.rules[-1].number if document.rules else 1
        raise InputError(f"Line {last}: The rules must end with a default, such as: ELSE 'other'")
    default = document.rules[-1]
    document.rules[-1] = replace(default, comment="\n".join([default.comment, *comments]))
    return document


def _note(number: int, body: str) -> str:
    """A note may say anything, so a rule with the id `note` would vanish into one."""
    try:
        read(body, "rule")
    except InputError:
        return visible(body)
    raise InputError(f"Line {number}: 'note' is reserved and cannot be a rule's id.")


def _add_line(document: Document, number: int, key: str, body: str, comments: list[str]) -> None:
    *parts, trailing = read(body, key.replace(" ", "_") if key in _HEADERS else "rule")
    comment = "\n".join([*comments, trailing[1:]] if trailing else comments)
    if key in _HEADERS:
        document.header[key] = HeaderLine(number, parts, comment)
    elif document.has_default:
        raise InputError("No rule can follow the default (ELSE). Move it above.")
    elif len(document.rules) > MAX_RULES:
        raise InputError(f"A model holds at most {MAX_RULES:,} rules.")
    else:
        (rule,) = parts
        document.rules.append(RuleLine(number, _rule_id(key, rule), rule, comment))


def _rule_id(key: str, rule: WrittenRule) -> str:
    if rule.conditions is not None:
        return key and checked_id(key)
    if key not in ("", DEFAULT_ID):
        raise InputError(f"The default's id is always {DEFAULT_ID!r}, not {key!r}.")
    return DEFAULT_ID
