"""Mirostat and adaptive-p, which steer by how likely the earlier tokens were.

llama.cpp's own draw a token and keep their state hidden, so a rewind could not use them.
"""

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gbnf_lab.generation.decoders.scores import highest
from gbnf_lab.generation.request import Sampling

Probabilities = NDArray[np.float64]

ZIPF_TOKENS = 100  # Mirostat 1 estimates the distribution's slope from this many.
ADAPTIVE_WIDTH, ADAPTIVE_SHARPNESS = 0.3, 10.0


class Feedback(Protocol):
    """A last sampler with one number as its state."""

    @property
    def initial(self) -> float: ...

    def weights(self, state: float, given: Probabilities) -> Probabilities: ...

    def updated(self, state: float, given: float, chance: float) -> float:
        """The state after a token that had the probability `given`, and then `chance`."""


class Mirostat:
    """A sampler that cuts the tail to keep surprise near tau. Its state is the greatest allowed."""

    def __init__(self, sampling: Sampling, vocabulary_size: int) -> None:
        self.initial = 2 * sampling.mirostat_tau
        self._sampling = sampling
        self._size = vocabulary_size

    def weights(self, state: float, given: Probabilities) -> Probabilities:
        if self._sampling.mirostat == 2:
            least = min(2 ** -max(state, 0), given.max())
        else:
            least = np.sort(given)[-self._kept(state, given)]
        return np.where(given >= least, given, 0)

    def updated(self, state: float, given: float, chance: float) -> float:
        surprise = -math.log2(chance)
        return state - self._sampling.mirostat_eta * (surprise - self._sampling.mirostat_tau)

    def _kept(self, state: float, given: Probabilities) -> int:
        """How many tokens give that surprise, if their probabilities follow Zipf's law."""
        best = np.sort(given[highest(given.astype(np.float32), ZIPF_TOKENS)])[::-1]
        ranks = np.diff(np.log(np.arange(1, len(best) + 1)))
        with np.errstate(all="ignore"):
            slope = -np.diff(np.log(best)) @ ranks / (ranks @ ranks)
            excess = slope - 1
            count = (excess * np.exp2(state) / (1 - self._size**-excess)) ** (1 / slope)
        return int(np.clip(np.nan_to_num(count, nan=1), 1, len(given)))


class AdaptiveP:
    """A sampler that favours tokens near a target probability. Its state is their moving mean."""

    def __init__(self, sampling: Sampling) -> None:
        self.initial = sampling.adaptive_target
        self._decay = sampling.adaptive_decay

    def weights(self, state: float, given: Probabilities) -> Probabilities:
        distance = abs(given - min(max(2 * self.initial - state, 0), 1)) / ADAPTIVE_WIDTH
        weights: Probabilities = np.exp(-ADAPTIVE_SHARPNESS * distance**2 / (1 + distance))
        return weights

    def updated(self, state: float, given: float, chance: float) -> float:
        return self._decay * state + (1 - self._decay) * given
