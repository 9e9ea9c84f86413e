"""The one error that users' mistakes raise."""

from collections.abc import Iterable
from difflib import get_close_matches

TABLE_CHANGED = (
    "The table changed between passes. Train on a snapshot, or write the DataFrame out first "
    "if it is random or reads a table that is being written."
)


class InputError(ValueError):
    """The data, an option or a model is not usable. The message names the cause in one line."""


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence naming the nearest known name, to end a message with. Empty if none is near."""
    by_folded = {str(candidate).casefold(): candidate for candidate in known}
    folded = str(name).casefold()
    # Swapped letters are the commonest slip, and difflib does not favour them.
    nearest = sorted(
        get_close_matches(folded, by_folded, n=5), key=lambda near: sorted(near) != sorted(folded)
    )
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
