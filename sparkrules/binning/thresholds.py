"""The shortest number between two values."""

import numpy as np

from sparkrules.core.compiled import compiled, subroutine

DECIMAL_STEPS = 10 ** np.arange(18, -1, -1)
_SECOND = 1_000_000
CLOCK_STEPS = np.array([86_400 * _SECOND, 3_600 * _SECOND, 60 * _SECOND, _SECOND, 1_000, 1])
_LARGEST_EXACT_POWER = 22
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(309)])


def shortest_between(
    lows: np.ndarray, highs: np.ndarray, steps: np.ndarray, strict: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each gap a threshold `t` with `low <= t < high`, and how round it is.

    A strict threshold has `low < t <= high`. Whole numbers are multiples of the largest of `steps` that fits.
    """
    is_whole = lows.dtype.kind == "i"
    if strict:
        lows = np.maximum(lows, -(2**63) + 1) if is_whole else lows
        thresholds, roundness = shortest_between(-highs, -lows, steps, strict=False)
        return 0 - thresholds, roundness
    if is_whole:
        return _shortest_integers(lows, highs, steps)
    thresholds, roundness, exponents = _shortest_floats(lows, highs)
    # Beyond the exact powers of ten, scaling leaves a long tail of digits; text rounds correctly.
    for gap in np.flatnonzero(np.abs(exponents) > _LARGEST_EXACT_POWER):
        tidy = float(f"{thresholds[gap]:.14e}")
        thresholds[gap] = tidy if lows[gap] <= tidy < highs[gap] else thresholds[gap]
    return thresholds, roundness


@compiled
def _shortest_integers(
    lows: np.ndarray, highs: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    thresholds = lows.copy()
    roundness = np.zeros(len(thresholds), np.int64)
    for gap in range(len(thresholds)):
        low, high = lows[gap], highs[gap]
        for rank, step in enumerate(steps):
            least, most = low // step + (low % step > 0), (high - 1) // step
            if least <= most:
                thresholds[gap] = (least // 2 + most // 2 + (least & most & 1)) * step
                roundness[gap] = len(steps) - rank
                break
    return thresholds, roundness


@compiled
def _shortest_floats(lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    thresholds = lows.copy()
    roundness, exponents = np.zeros(len(thresholds), np.int64), np.zeros(len(thresholds), np.int64)
    for gap in range(len(thresholds)):
        low, high = lows[gap], highs[gap]
        # Next to an infinity, stay near the finite value.
        low = max(2 * min(high, 0.0) - 1, -_POWERS[308]) if low == -np.inf else low
        high = min(2 * max(low, 0.0) + 1, _POWERS[308]) if high == np.inf else high
        top = min(int(np.log10(max(abs(low), abs(high)))) + 1, 308)
        for exponent in range(top, max(top - 18, -309), -1):
            nearest = _nearest_multiple(low, high, exponent)
            if low <= nearest < high:
                thresholds[gap], exponents[gap] = nearest + 0.0, exponent
                roundness[gap] = min(max(exponent + 128, 0), 255)
                break
    return thresholds, roundness, exponents


@subroutine
def _nearest_multiple(low: float, high: float, exponent: int) -> float:
    """The multiple of `10**exponent` nearest the middle, or the one before it if that is `high`."""
    power, middle = _POWERS[abs(exponent)], low / 2 + high / 2
    count = np.ceil((middle / power if exponent >= 0 else middle * power) - 0.5)
    nearest = count * power if exponent >= 0 else count / power
    if nearest >= high:
        return (count - 1) * power if exponent >= 0 else (count - 1) / power
    return nearest
