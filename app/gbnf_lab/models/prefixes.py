"""What sequences start with alike."""

import bisect
import itertools
import operator
from collections.abc import Sequence

from gbnf_lab.models.batching import TokenIds


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How many leading items are the same in both."""
    differences = itertools.compress(
        itertools.count(), map(operator.ne, first, second, strict=False)
    )
    return next(differences, min(len(first), len(second)))


def closest(ordered: Sequence[TokenIds], ids: TokenIds) -> tuple[int, TokenIds]:
    """The longest start that `ids` shares with one of the sorted sequences, and that sequence."""
    place = bisect.bisect(ordered, ids)
    neighbours = ordered[max(place - 1, 0) : place + 1]
    return max(((shared_length(ids, other), other) for other in neighbours), default=(0, ()))
