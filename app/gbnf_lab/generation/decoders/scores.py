"""The model's logits at one position, and a bounded store of them for replays."""

import functools
import math
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbnf_lab.errors import LabError
from gbnf_lab.generation.decoders.protocol import TokenChoice
lazy from gbnf_lab.constraints.protocol import Mask
lazy from gbnf_lab.models.protocol import Logits

STORE_BYTES = 192 << 20
LEADERS = 80


def log_sum_exp(logits: NDArray[Any]) -> float:
    if not len(logits) or (peak := float(logits.max())) == -math.inf:
        return -math.inf
    return _log_sum_exp_below(peak, logits)


def _log_sum_exp_below(peak: float, logits: NDArray[Any]) -> float:
    shifted = logits - peak
    return peak + math.log(np.exp(shifted, out=shifted).sum())


def highest(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    """Indexes of the largest values, best first. Of equal ones the first wins, as in llama.cpp."""
    near = np.arange(len(values)) if len(values) < 64 * count else _near_top(values, count)
    best: NDArray[np.intp] = near[np.argsort(-values[near], kind="stable")[:count]]
    return best


def _near_top(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    # Of the column maxima, the count-th is a floor that at least `count` values reach.
    columns = 16 * count
    maxima = values[: len(values) // columns * columns].reshape(-1, columns).max(axis=0)
    return np.flatnonzero(values >= np.partition(maxima, -count)[-count])


class TokenScores:
    """The logits at one position. Rankings and sums are worked out when they are first needed."""

    def __init__(self, logits: Logits) -> None:
        self.logits = logits
        self.first = int(logits.argmax())  # Any NaN counts as the greatest.
        if not math.isfinite(logits.item(self.first)):
            raise LabError(
                "The model failed", "Its logits are not numbers. The file may be damaged."
            )
        # After most edits the mask here is the same, and then so is everything else.
        self.last: tuple[Mask | None, Hashable, TokenChoice] | None = None

    @functools.cached_property
    def log_total(self) -> float:
        return _log_sum_exp_below(self.logits.item(self.first), self.logits)

    @functools.cached_property
    def leaders(self) -> NDArray[np.intp]:
        """The likeliest tokens, best first."""
        return highest(self.logits, LEADERS)

    def best(self, mask: Mask | None, count: int) -> NDArray[np.intp]:
        """The likeliest allowed tokens, best first."""
        if count == 1 and (mask is None or mask[self.first]):
            return np.array([self.first])
        if len(leaders := self._allowed_leaders(mask)) >= count:
            return leaders[:count]
        ids = self.allowed(mask)
        return ids[highest(self.logits[ids], count)]

    def log_allowed(self, mask: Mask | None) -> float:
        """The log of the sum over all allowed tokens, on the same scale as `log_total`."""
        if mask is None:
            return self.log_total
        if 2 * np.count_nonzero(mask) > len(mask):
            # In free text, the rejected tokens are much the quicker to add up.
            rejected = log_sum_exp(self.logits[(~mask).nonzero()])
            if (share := math.exp(rejected - self.log_total)) < 0.9:
                return self.log_total + math.log1p(-share)
        return log_sum_exp(self.logits[self.allowed(mask)])

    def allowed(self, mask: Mask | None) -> NDArray[np.intp]:
        return np.arange(len(self.logits)) if mask is None else mask.nonzero()[0]

    def _allowed_leaders(self, mask: Mask | None) -> NDArray[np.intp]:
        return self.leaders if mask is None else self.leaders[mask[self.leaders]]


class ScoreStore:
    """The scores of recent positions. Older runs go first; one that overflows keeps its start."""

    def __init__(self, vocabulary_size: int) -> None:
        # Four bytes a logit, and one for the mask that `last` may keep alive.
        self._capacity = STORE_BYTES // (5 * vocabulary_size + 8192)
        self._entries: OrderedDict[int, tuple[object, TokenScores]] = OrderedDict()

    def get(self, key: int, run: object) -> TokenScores | None:
        if (entry := self._entries.pop(key, None)) is None:
            return None
        self._entries[key] = run, entry[1]
        return entry[1]

    def put(self, key: int, run: object, scores: TokenScores) -> None:
        if len(self._entries) >= self._capacity:
            if next(iter(self._entries.values()))[0] is run:
                return
            self._entries.popitem(last=False)
        self._entries[key] = run, scores
