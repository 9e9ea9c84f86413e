"""What a model remembers of the fit that made it. Scoring uses none of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Training:
    algorithm: str
    options: dict[str, Any] = field(default_factory=dict)
    """The learner's options, as JSON values."""
    source: str = ""
    """The table or files that the rows came from."""
    rows: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    """How each column was treated, in words."""
    notes: tuple[str, ...] = ()
    """What the user should know: rows left out, a likely leak, a budget that ended the search."""
    spark_passes: int = 0
    rows_fetched: int = 0
    trace: tuple[str, ...] = ()
    """With `trace=True`, why each rule came out as it did, a line per step."""

    def __str__(self) -> str:
        source = f" of {self.source}" if self.source else ""
        lines = [f"{self.algorithm} on {self.rows:,} rows{source}"]
        lines += [f"  {name}: {treatment}" for name, treatment in self.columns.items()]
        return "\n".join(lines + [f"note: {note}" for note in self.notes])
