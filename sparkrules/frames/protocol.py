"""What preparation, scoring and evaluation may ask of a DataFrame.

They compute with `Column`s. On pandas a column is an array, worked out at once. On Spark it is a SQL
expression, and nothing runs until rows are fetched. Columns of numbers and truth values take Python's
operators, and mix with plain numbers.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Protocol

import pyarrow as pa

from sparkrules.core.errors import InputError, suggestion
from sparkrules.core.rules import Condition
from sparkrules.core.terms import field, is_derived, path_of, resolved
from sparkrules.core.types import ColumnType, Value

Column = Any
Columns = Mapping[str, Column]
ALL_RULES = -1


class Functions(Protocol):
    """Row by row, under numpy's names where it has them."""

    def where(self, condition: Column, then: Column, otherwise: Column) -> Column: ...
    def greatest(self, numbers: Sequence[Column]) -> Column: ...
    def least(self, numbers: Sequence[Column]) -> Column: ...
    def sum(self, numbers: Sequence[Column]) -> Column: ...
    def rint(self, number: Column) -> Column: ...
    def as_integer(self, number: Column) -> Column: ...
    def is_present(self, values: Column) -> Column: ...

    def digested(self, text: Column) -> Column:
        """See `long_texts`."""

    def bounded(self, binary: Column) -> Column:
        """With `long_texts.LONG_BYTES` for each long value."""

    def take(self, numbers: Sequence[float], position: Column) -> Column:
        """NaN stands for a missing number."""

    def take_values(self, values: Sequence[Value], column_type: ColumnType, position: Column) -> Column:
        """For output: the result takes no operators."""

    def reasons(
        self, tenths: Sequence[Column], named: Sequence[Column], texts: Sequence[str]
    ) -> tuple[Column, Column]:
        """The amounts above 0, largest first, each with the text that it names.

        Gives them as one text, and as a list of `reason` and `points`.
        """

    def look_up(self, numbers: Mapping[int, int], key: Column) -> Column: ...


class Matches(Protocol):
    """The rules that each row meets. A rule is known by its position."""

    def first(self) -> Column:
        """The first rule met, or the number of rules if none is."""

    def any_of(self, rules: Iterable[int]) -> Column: ...
    def count(self) -> Column: ...

    def total(self, amounts: Mapping[int, int]) -> Column:
        """The sum of the amounts of the rules met."""

    def least(self, amounts: Mapping[int, int], none: int) -> Column:
        """The least amount of the rules met, or `none`, which is above them all."""

    def listed(self, ids: Sequence[str]) -> Column: ...

    def collapsed(self, keys: Columns, sums: Columns) -> tuple[Frame, Matches, Columns]:
        """The same rows and columns. Where it saves work, rows alike in rules and keys are summed first."""

    def sums_by_rule(self, keys: Columns, row_keys: Columns, sums: Columns, limit: int) -> pa.Table:
        """Sums by keys: of all rows with `rule` at `ALL_RULES`, and again of the rows that meet each rule.

        In the latter, `row_keys` are `ALL_RULES`. Groups beyond `limit` may be left out.
        """


class Frame(ABC):
    functions: Functions
    names: list[str]
    is_remote: ClassVar[bool] = False
    """Whether fetching rows costs a Spark job."""
    padded: Collection[str] = ()
    """Columns of type CHAR(n), which `read` gives without their padding."""
    unordered: Collection[str] = ()
    """Columns whose type says that their values have no order."""
    banded: Collection[str] = ()
    """Columns of intervals, which `read` gives as text."""

    def require(self, names: Iterable[str], role: str = "column") -> None:
        present = Counter(self.names)
        spellings = Counter(name.lower() for name in present if self.is_remote)  # Spark ignores case.
        for wanted in names:
            name = wanted if present[wanted] else path_of(wanted)[0]
            if not present[name]:
                raise InputError(f"The table has no {role} {wanted!r}.{suggestion(wanted, present)}")
            if name != wanted and not self.has_field(wanted):
                hint = suggestion(wanted, self.leaves(name))
                raise InputError(f"Column {name!r} has no field {wanted!r}.{hint}")
            if present[name] > 1:
                raise InputError(f"The table has {present[name]} columns named {name!r}. Rename or drop one.")
            if spellings[name.lower()] > 1:
                raise InputError(f"The table has columns that differ from {name!r} only by case. Rename one.")

    def named(self, name: str) -> str:
        """The column that a user means by this name or, failing that, the field."""
        meant = resolved(name, self.names)
        return name if is_derived(meant) else meant

    def leaves(self, name: str) -> list[str]:
        """A struct's fields at any depth. Any other column is its own leaf."""
        fields = (field(*path_of(name), key) for key in self.keys_of(name))
        return [leaf for one in fields if one not in self.names for leaf in self.leaves(one)] or [name]

    def has_field(self, name: str) -> bool:
        *parent, key = path_of(name)
        return (len(parent) == 1 or self.has_field(field(*parent))) and key in self.keys_of(field(*parent))

    def keys_of(self, name: str) -> Sequence[str]:
        """The names of a struct's own fields."""
        return ()

    def order_of(self, name: str) -> tuple[str, ...] | None:
        """The values of a text column whose type orders them, from the lowest."""
        return None

    @abstractmethod
    def origin(self) -> str:
        """Where the rows come from, in words."""

    @abstractmethod
    def type_of(self, name: str) -> ColumnType: ...

    @abstractmethod
    def found_type(self, name: str) -> ColumnType | None:
        """None where the column is all missing and its type was therefore picked at will."""

    @abstractmethod
    def read(self, name: str, column_type: ColumnType | None = None, *, keep_nan: bool = False) -> Column:
        """With NaN as null, unless the caller can do without that work."""

    @abstractmethod
    def numbers(self, name: str, missing: float) -> Column:
        """As doubles."""

    @abstractmethod
    def match(
        self, rules: Sequence[Sequence[Condition]], types: Mapping[str, ColumnType], zone: str
    ) -> Matches:
        """`types` are those in which to read the columns and fields."""

    @abstractmethod
    def hashes(self, names: Sequence[str], seed: int) -> Column:
        """See `row_hash`."""

    @abstractmethod
    def group_sizes(self, group: str, within: str) -> Column:
        """How many rows share both values. A row without a group stands alone."""

    def partition(self) -> Column:
        return 0

    def let(self, *columns: Column) -> Sequence[Column]:
        """The same columns, worked out only once however often they are used."""
        return columns

    def batches(self, width: int) -> Iterator[Frame]:
        """Parts small enough to hold `width` working columns. The engine may divide the rows itself."""
        yield self

    @abstractmethod
    def select(self, columns: Columns, where: Column = None) -> Frame: ...

    @abstractmethod
    def group(self, keys: Columns, sums: Columns, maxima: Columns | None = None) -> Frame: ...

    @abstractmethod
    def fetch(self, limit: int | None = None) -> dict[str, pa.Array]: ...

    @abstractmethod
    def long_texts(self, digests: Mapping[str, Collection[str]]) -> dict[str, pa.Array]:
        """By column, the texts that have these digests."""

    def with_columns(self, compute: Callable[[Frame], Columns], width: int) -> Any:
        """The user's own kind of DataFrame, plus what `compute` gives for each batch."""
        raise NotImplementedError
