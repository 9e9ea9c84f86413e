"""Description length: the bits it takes to send the rules, and then the rows they get wrong."""

from functools import lru_cache
from math import log2


def subset_bits(total: float, chosen: float, chance: float) -> float:
    """To say which `chosen` of `total` things are meant, where each is expected with this chance."""
    bits = -chosen * log2(chance) if chosen > 0 and chance > 0 else 0.0
    return bits - ((total - chosen) * log2(1 - chance) if total > chosen and chance < 1 else 0.0)


@lru_cache(maxsize=1024)
def rule_bits(conditions: int, possible: int) -> float:
    """Halved, because many conditions say nearly the same."""
    if conditions == 0:
        return 0.0
    possible = max(possible, conditions + 1)
    length_bits = log2(conditions) + (2 * log2(log2(conditions)) if conditions > 1 else 0)
    return 0.5 * (length_bits + subset_bits(possible, conditions, conditions / possible))


def exception_bits(
    covered: float, uncovered: float, false_positives: float, false_negatives: float, share: float
) -> float:
    """`share` is the part of the errors expected to be false positives."""
    errors = false_positives + false_negatives
    if covered > uncovered:
        chances = share * errors / covered, false_negatives / uncovered if uncovered else 0.0
    else:
        chances = (
            false_positives / covered if covered else 0.0,
            (1 - share) * errors / uncovered if uncovered else 0.0,
        )
    return (
        log2(covered + uncovered + 1)
        + subset_bits(covered, false_positives, chances[0])
        + subset_bits(uncovered, false_negatives, chances[1])
    )
