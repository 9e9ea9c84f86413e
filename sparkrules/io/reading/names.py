"""Matching the names that a command asks for with a table's own."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sparkrules.core.errors import InputError, suggestion
from sparkrules.io.reading.request import Needs, Source, folded

_LISTED = 12


def matched_names(present: Sequence[str], source: Source, needs: Needs) -> list[str]:
    """The table's names, respelt as they were asked for. A required name that is absent is refused."""
    names = list(present)
    required = dict.fromkeys((*needs.names, *source.types))
    taken: set[int] = set()
    alike = defaultdict(list)
    for place, name in enumerate(present):
        alike[folded(name)].append(place)
    for wanted in (*required, *needs.optional):
        near = alike[folded(wanted)]
        places = [place for place in near if present[place] == wanted] or near
        if len(places) > 1:
            raise InputError(f"{source} has {len(places)} columns named {wanted!r}. Rename or drop one.")
        is_field = any(wanted.startswith((f"{name}.", f"`{name}`.")) for name in present if not places)
        if not places and wanted in required and not is_field:
            hint = suggestion(wanted, present) or f" It has {listing(map(repr, present))}."
            raise InputError(f"{source.name} has no column {wanted!r}.{hint}")
        if places and places[0] not in taken:
            names[places[0]] = wanted
            taken.add(places[0])
    return names


def listing(items: Iterable[str]) -> str:
    """A list short enough for a message."""
    every = list(items)
    more = f" and {len(every) - _LISTED} more" if len(every) > _LISTED else ""
    return ", ".join(every[:_LISTED]) + more
