"""Names and values as the printed form spells them."""

import math
import re
from datetime import date, datetime

from sparkrules.core.errors import InputError
from sparkrules.core.types import Value
from sparkrules.core.values import plain_text

HEADER_KEYS = ("label", "classes", "columns", "conflicts", "counts", "note")
SPACED_KEYS = ("positive class", "other class", "flag from", "search cost", "time zone", "value order")
"""Further header keys. Their space keeps them apart from any rule's id."""

_RESERVED = {"if", "then", "else", "and", "or", "not", "in", "is", "null", "true", "false", "inf"}
_BARE_NAME = re.compile(r"[^\W\d]\w*")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|U0010[0-9a-fA-F]{4}|.)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NAMED_ESCAPES = {"\n": "n", "\r": "r", "\t": "t"}
_UNESCAPED = {name: char for char, name in _NAMED_ESCAPES.items()} | {char: char for char in "\\'\"`"}


def visible(text: str) -> str:
    """One line, with an escape for each character that a reader could not see."""
    return text if text.isprintable() else "".join(c if c.isprintable() else _escape(c) for c in text)


def _escape(char: str) -> str:
    code = ord(char)
    return "\\" + _NAMED_ESCAPES.get(char, f"u{code:04x}" if code <= 0xFFFF else f"U{code:08x}")


def quoted(text: str, quote: str) -> str:
    return quote + visible(text.replace("\\", "\\\\").replace(quote, "\\" + quote)) + quote


def unquoted(token: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        if len(match[1]) > 1:
            return chr(int(match[1][1:], 16))
        if match[1] not in _UNESCAPED:
            raise InputError(f"{match[0]} is not an escape. Write a backslash as \\\\.")
        return _UNESCAPED[match[1]]

    text = _ESCAPE.sub(unescape, token[1:-1])
    if _SURROGATE.search(text):
        raise InputError("Half of a surrogate pair is not a character. Write \\U and eight digits.")
    return text


def name_text(name: str) -> str:
    bare = _BARE_NAME.fullmatch(name) and name.casefold() not in _RESERVED and name.isprintable()
    return name if bare else quoted(name, "`")


def value_text(value: Value) -> str:
    if isinstance(value, str):
        return quoted(value, "'")
    if isinstance(value, bytes):
        return "b" + quoted(value.decode("latin-1"), "'")
    if isinstance(value, date):
        return f"{'timestamp' if isinstance(value, datetime) else 'date'} '{plain_text(value)}'"
    return plain_text(value)


def percent(share: float | None) -> str:
    """Enough digits that a rare class does not read as 0%, nor a few errors as 100%."""
    if share is None or math.isnan(share):
        return "-"
    nearest_end = min(abs(share), abs(1 - share))
    return f"{share:.{1 if nearest_end == 0 else min(6, max(1, -math.floor(math.log10(nearest_end)) - 1))}%}"
