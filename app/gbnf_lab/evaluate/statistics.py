"""How far a count of cases can be trusted."""

import math

SIGNIFICANCE = 0.05
_Z = 1.959964  # Of a 95% interval.


def wilson_interval(passed: int, count: int) -> tuple[float, float]:
    """The 95% interval of an accuracy. It stays sensible for few cases, and near 0 and 1."""
    if not count:
        return 0.0, 1.0
    centre = (passed + _Z**2 / 2) / (count + _Z**2)
    half = _Z / (count + _Z**2) * math.sqrt(passed * (count - passed) / count + _Z**2 / 4)
    return (centre - half if passed else 0.0), (centre + half if passed < count else 1.0)


def sign_test(fixed: int, broken: int) -> float:
    """McNemar's exact test: how often a fair coin splits the changes at least this unevenly."""
    count = fixed + broken
    scale = math.lgamma(count + 1) - count * math.log(2)
    tail = sum(
        math.exp(scale - math.lgamma(heads + 1) - math.lgamma(count - heads + 1))
        for heads in range(min(fixed, broken) + 1)
    )
    return min(2 * tail, 1.0)
