"""The sampler chain: the mask, then llama.cpp's samplers, then a draw that can be replayed."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.generation.decoders.scores import highest
from gbnf_lab.generation.request import Sampling
from gbnf_lab.models.local.samplers import Candidates

if TYPE_CHECKING:
    from gbnf_lab.models.protocol import Logits


class Chances(NamedTuple):
    """What the sampler can pick, in order of id."""

    ids: NDArray[np.intp]
    chances: NDArray[np.float64]
    emptied_by: str = ""

    def of(self, token: int) -> float:
        return float(self.chances[self.ids == token].sum())

    def draw(self, seed: int, position: int) -> int | None:
        """Depends on nothing else, so that a rewind or a replay meets the same random number."""
        if len(self.ids) < 2:
            return self.ids.item() if len(self.ids) else None
        digest = hashlib.blake2b(b"%d:%d" % (seed, position), digest_size=6).digest()
        index = self.chances.cumsum().searchsorted(int.from_bytes(digest) / 2**48, side="right")
        return int(self.ids[min(int(index), len(self.ids) - 1)])


class Sampler:
    """The samplers of one run."""

    def __init__(self, sampling: Sampling, vocabulary: Vocabulary, prompt: Sequence[int]) -> None:
        self._sampling = sampling
        self._prompt = prompt
        self._ends = np.array(sorted(vocabulary.ends), np.intp)
        self.reach = reach(sampling)

    def chances(self, logits: Logits, allowed: NDArray[np.intp], reply: Sequence[int]) -> Chances:
        sampling = self._sampling
        if sampling.ignore_eos:
            allowed = np.setdiff1d(allowed, self._ends, assume_unique=True)
        recent = [*self._prompt, *reply][-sampling.repeat_last_n :] if sampling.penalises else []
        return chances(logits, allowed, sampling, recent)


def reach(sampling: Sampling) -> int:
    """How many of the likeliest allowed tokens the samplers can pick from; 0 if it may be any."""
    if sampling.penalises or sampling.grammar_last or sampling.ignore_eos:
        return 0
    return sampling.top_k if sampling.temperature else 1


def chances(
    logits: Logits, allowed: NDArray[np.intp], sampling: Sampling, recent: Sequence[int]
) -> Chances:
    """`recent` is what the penalties look back on."""
    nothing = allowed[:0], np.zeros(0)
    if not len(allowed):
        return Chances(*nothing)
    if len(allowed) == 1 and not sampling.grammar_last and logits[allowed[0]] > -np.inf:
        return Chances(allowed, np.ones(1))
    offered = np.arange(len(logits)) if sampling.grammar_last else allowed
    if sampling.top_k and not sampling.penalises and len(offered) > 4 * sampling.top_k:
        # Top-k would drop the rest unseen, so they need not be copied.
        offered = offered[highest(logits[offered], sampling.top_k)]
    pool = Candidates(offered, logits[offered])
    if sampling.penalises:
        penalties = sampling.repeat_penalty, sampling.frequency_penalty, sampling.presence_penalty
        pool.penalise(len(logits), recent, *penalties)
    stages: dict[str, Callable[[], None]] = {
        "top-k": lambda: pool.top_k(sampling.top_k),
        "top-p": lambda: pool.top_p(sampling.top_p),
        "min-p": lambda: pool.min_p(sampling.min_p),
    }
    for name, stage in stages.items():
        stage()
        if sampling.grammar_last and not np.isin(pool.ids, allowed).any():
            return Chances(*nothing, emptied_by=name)
    if sampling.grammar_last:
        pool.logits[~np.isin(pool.ids, allowed)] = -np.inf
    if (peak := pool.logits.max()) == -np.inf:
        return Chances(*nothing)
    # With the best at zero, even a tiny temperature cannot overflow.
    pool.logits[:] -= peak
    pool.temperature(sampling.temperature)
    weights = np.exp(pool.logits.astype(np.float64))
    order = pool.ids.argsort()
    order = order[weights[order] > 0]
    return Chances(pool.ids[order].astype(np.intp), weights[order] / weights.sum())
