"""What moves from Spark to the driver. It changes the time of a fit, and never its rules."""

from collections.abc import Callable
from dataclasses import dataclass

_RAW_VALUE_BYTES = 16
_MOST_RAW_ROWS, _MOST_RAW_VALUES = 400_000, 8_000_000
"""Whatever the limit, since a text may take four times the usual bytes."""


@dataclass(frozen=True)
class Placement:
    limit_mb: float

    def takes_raw(self, rows: int, columns: int) -> bool:
        """Whether a table moves before it is binned, which saves starting Python workers."""
        most_values = min(self.limit_mb * 2**20 / _RAW_VALUE_BYTES, _MOST_RAW_VALUES)
        return rows <= _MOST_RAW_ROWS and rows * columns <= most_values

    def takes_binned(self, rows: Callable[[], float], row_bytes: int) -> bool:
        """Whether a table, or a selection of it, moves. Estimating its rows may cost a pass."""
        return self.limit_mb > 0 and rows() * row_bytes <= self.limit_mb * 2**20
