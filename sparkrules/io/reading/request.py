"""What the user points at, and what a command needs from it."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

AS_WRITTEN = "as written: "
"""Before the name of a converted column, names its original text."""


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


@dataclass(frozen=True, kw_only=True)
class Source:
    """The input options of a command, under their names there."""

    input: str | None = None
    table: str | None = None
    where: str | None = None
    input_format: str | None = None
    read_option: Mapping[str, str] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    delimiter: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] | None = None

    def __str__(self) -> str:
        return self.name + (f" where {self.where}" if self.where else "")

    @property
    def name(self) -> str:
        """Never the reader's options, which may hold a password."""
        return self.table or self.input or self.input_format or ""


@dataclass(frozen=True, kw_only=True)
class Needs:
    """The columns that a command uses. Headers that differ only in case or padding take these names."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    """The types that a model knows."""
    categories: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The text values that a model knows. They are taken as written, even `NA`."""
    uses_others: bool = False
    """Whether the columns not named here matter too, as they do for learning."""
    copied: tuple[str, ...] | None = ()
    """Columns that only pass through, so that nothing in them is an error. None for all the others."""
    ignored: tuple[str, ...] = ()
    label: str | None = None
    written_as: str | None = None
    """The format in which the rows will be written again."""

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.required, *(self.copied or ()), *self.ignored)

    def uses(self, name: str, source: Source) -> bool:
        """Whether the column's values matter, as those of one that is only copied do not."""
        if name in self.required or name in self.optional or name in source.types:
            return True
        if source.where and re.search(rf"(?<!\w){re.escape(folded(name))}(?!\w)", folded(source.where)):
            return True
        return self.uses_others and name not in self.ignored

    def copies(self, name: str) -> bool:
        return self.copied is None or folded(name) in map(folded, self.copied)
