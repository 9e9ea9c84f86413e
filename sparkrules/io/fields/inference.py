"""Choosing each column's spelling from a sample of its cells, or refusing to guess."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sparkrules.core.errors import InputError
from sparkrules.core.types import INTEGERS, is_decimal, is_number
from sparkrules.io.fields import dates, numbers
from sparkrules.io.fields.spelling import MISSING_TEXT, MISSING_VALUE, PADDING, TIME_TYPES, Spelling
from sparkrules.io.reading.request import Source

# A column of categories such as 2, 3, 4 and "more" has few values. One of numbers with a slip has many.
_MANY_VALUES = 10
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Inference:
    source: Source
    sample: Mapping[str, Sequence[str]]
    """Cells by column, as they stand in the file."""
    usual_decimal: str | None = "."
    """What 1.234 is written with, where no other number in the file tells."""
    quotes_text: bool = False
    """The format tells text from numbers itself, as JSON does."""

    def spelling(self, name: str, known: str | None) -> Spelling:
        """Raises InputError where the cells are ambiguous, or some spoil a column of numbers or dates."""
        cells = self.values[name]
        if known == "string":
            return self.text
        if known:
            return self._as_known(name, cells, known)
        if not cells:
            return replace(self.text, undecided=True)
        if all(cell.lower() in ("true", "false") for cell in cells) and not self._was_quoted(name):
            return self._typed("boolean")
        if self._mostly(cells, map(dates.resembles_date, cells)):
            return self._date(name, cells) or self._spoilt_dates(name, cells)
        if any(map(numbers.is_code, cells)):
            return self.text
        if numbers.decimal_marks(cells, self._marks):
            # Amounts are often quoted to keep their digits. Quoted whole numbers are more likely codes.
            is_text = self._was_quoted(name) and not any("." in cell for cell in cells)
            return self.text if is_text else self._number(name, cells, None)
        if len(cells) >= _MANY_VALUES and self._mostly(cells, map(numbers.resembles_number, cells)):
            raise self._not_numbers(name, cells)
        return self._date(name, cells) or self.text if self.source.date_format else self.text

    @cached_property
    def text(self) -> Spelling:
        if self.quotes_text:
            return Spelling(missing=self.source.missing or (), trimmed=False)
        return Spelling(missing=self._missing(MISSING_TEXT))

    @cached_property
    def values(self) -> dict[str, list[str]]:
        """Each column's distinct cells, without padding and without the missing ones."""
        missing = self._missing(MISSING_VALUE)
        distinct = {
            name: dict.fromkeys(c.strip(PADDING) for c in cells) for name, cells in self.sample.items()
        }
        return {name: [cell for cell in cells if cell not in missing] for name, cells in distinct.items()}

    def _missing(self, usual: tuple[str, ...]) -> tuple[str, ...]:
        return usual if self.source.missing is None else ("", *self.source.missing)

    def _typed(self, column_type: str) -> Spelling:
        return Spelling(column_type, missing=self._missing(MISSING_VALUE))

    def _was_quoted(self, name: str) -> bool:
        """Spark makes a JSON column text for any one string in it, such as an "n/a" among numbers."""
        return self.quotes_text and set(self._missing(MISSING_VALUE)).isdisjoint(self.sample[name])

    @staticmethod
    def _mostly(cells: Sequence[str], passed: Iterable[bool]) -> bool:
        return sum(passed) >= _NEARLY_ALL * len(cells)

    def _as_known(self, name: str, cells: Sequence[str], known: str) -> Spelling:
        if not cells or known == "boolean":
            return self._typed(known)
        if is_number(known):
            return self._number(name, cells, known)
        found = self._date(name, cells)
        if found is None:
            raise self._not_dates(name, cells)
        # A time or an offset that the known type has no room for is kept, for the model to judge.
        return replace(found, type=max(known, found.type, key=TIME_TYPES.index))

    @property
    def _marks(self) -> str:
        return self.source.decimal or ".,"

    @cached_property
    def _marks_in_file(self) -> set[str]:
        marked = (cells for cells in self.values.values() if numbers.has_marks(cells))
        choices = (numbers.decimal_marks(cells, self._marks) for cells in marked)
        return {marks[0] for marks in choices if len(marks) == 1}

    def _decimal(self, name: str, cells: Sequence[str]) -> str:
        marks = numbers.decimal_marks(cells, self._marks)
        if not marks:
            raise self._not_numbers(name, cells)
        if len(marks) == 1:
            return marks[0]
        if len(self._marks_in_file) == 1:
            return next(iter(self._marks_in_file))
        example = next(cell for cell in cells if numbers.has_marks([cell]))
        if self.usual_decimal and self.usual_decimal in example:
            return self.usual_decimal
        raise InputError(
            f"In column {name!r}, {example!r} may have a decimal mark or a thousands mark. "
            "Say which the file uses for decimals with --decimal . or --decimal ,"
        )

    def _number(self, name: str, cells: Sequence[str], known: str | None) -> Spelling:
        decimal = self._decimal(name, cells)
        if known and is_decimal(known):
            column_type = numbers.widened_decimal(cells, decimal, known)
        elif known and known not in INTEGERS:
            column_type = known
        elif numbers.misfits(cells, decimal, whole=True):
            # Also for a column that was whole in training: 12.5 must not be scored as 12.
            column_type = "double"
        elif known and numbers.fits(cells, decimal, known):
            column_type = known
        elif numbers.fits(cells, decimal, "bigint"):
            column_type = "bigint"
        elif known:
            column_type = "double"
        else:
            return self.text  # Longer than any count, so an identifier whose every digit matters.
        return replace(self._typed(column_type), decimal=decimal, codes=known is not None)

    def _not_numbers(self, name: str, cells: Sequence[str]) -> InputError:
        cell = min((numbers.misfits(cells, mark) for mark in self._marks), key=len)[0]
        return InputError(f"Column {name!r} holds numbers, but also {cell[:80]!r}. {remedies(name)}")

    def _formats(self, cells: Sequence[str]) -> list[str]:
        given = [self.source.date_format] if self.source.date_format else []
        if given and all(dates.parses(cell, given[0]) for cell in cells):
            return given
        orders = (None, self.source.date_order) if self.source.date_order else (None, "dmy", "mdy")
        proposed = dates.proposed_formats(list(filter(dates.resembles_date, cells)))
        return [*given, *(one for one in proposed if dates.order_of(one) in orders)]

    def _fitting_formats(self, cells: Sequence[str]) -> list[str]:
        return [one for one in self._formats(cells) if all(dates.parses(cell, one) for cell in cells)]

    @cached_property
    def _orders_in_file(self) -> set[str | None]:
        dated = (cells for cells in self.values.values() if cells and all(map(dates.resembles_date, cells)))
        choices = (self._fitting_formats(cells) for cells in dated)
        return {dates.order_of(formats[0]) for formats in choices if len(formats) == 1} - {None}

    def _date(self, name: str, cells: Sequence[str]) -> Spelling | None:
        if column_type := dates.iso_type(cells):
            return self._typed(column_type)
        formats = self._fitting_formats(cells)
        if len(set(map(dates.order_of, formats))) > 1:
            if len(self._orders_in_file) != 1:
                raise InputError(
                    f"In column {name!r}, {cells[0]!r} may give the day or the month first. "
                    "Say which with --date-order dmy or --date-order mdy."
                )
            formats = [one for one in formats if dates.order_of(one) in self._orders_in_file]
        return replace(self._typed(dates.type_of(formats[0])), date_format=formats[0]) if formats else None

    def _spoilt_dates(self, name: str, cells: Sequence[str]) -> Spelling:
        if self.quotes_text and len(cells) < _MANY_VALUES:
            return self.text
        raise self._not_dates(name, cells)

    def _not_dates(self, name: str, cells: Sequence[str]) -> InputError:
        kind = dates.iso_type(cells[:1])
        unread = [[cell for cell in cells if not dates.parses(cell, one)] for one in self._formats(cells)]
        unread.append([cell for cell in cells if dates.iso_type([cell]) != kind or not kind])
        cell = min(filter(None, unread), key=len)[0]
        return InputError(
            f"Column {name!r} holds dates, but {cell[:80]!r} is not one in a spelling that fits them all. "
            f"Give the spelling, as in --date-format %d/%m/%y. {remedies(name)}"
        )


def remedies(name: str) -> str:
    return (
        "Correct the file, list the words for no value with --missing, "
        f"or read the column as text with --types {name + '=string'!r}."
    )
