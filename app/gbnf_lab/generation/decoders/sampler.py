"""The sampler chain: the mask, then llama.cpp's samplers, then a draw that can be replayed."""

import functools
import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.generation.decoders.feedback import AdaptiveP, Feedback, Mirostat
from gbnf_lab.generation.decoders.scores import highest
from gbnf_lab.generation.request import Sampling
from gbnf_lab.generation.sampling import active_samplers, token_biases
from gbnf_lab.models.local.samplers import CandidatePool, RepeatedPhrases
lazy from gbnf_lab.models.protocol import Logits

REMEMBERED_STEPS = 256  # More than a search for odds has open.
_KEEPS_THE_BEST = {"top_n_sigma", "top_k", "top_p", "min_p", "temperature"}


class Chances(NamedTuple):
    """What the sampler can pick, in order of id."""

    ids: NDArray[np.intp]
    chances: NDArray[np.float64]
    emptied_by: str = ""

    def of(self, token: int) -> float:
        return float(self.chances[self.ids == token].sum())

    def draw(self, seed: int, position: int) -> int | None:
        """The token drawn. Its random number depends on these two alone, so a replay meets it."""
        if len(self.ids) < 2:
            return self.ids.item() if len(self.ids) else None
        digest = hashlib.blake2b(b"%d:%d" % (seed, position), digest_size=6).digest()
        index = self.chances.cumsum().searchsorted(int.from_bytes(digest) / 2**48, side="right")
        return int(self.ids[min(int(index), len(self.ids) - 1)])


class _Steered(NamedTuple):
    """One position as a sampler with feedback saw it."""

    state: float
    given: Chances
    result: Chances


class Sampler:
    """The samplers of one run. With feedback, it must be asked about every position in turn."""

    def __init__(self, sampling: Sampling, vocabulary: Vocabulary, prompt: Sequence[int]) -> None:
        self._sampling = sampling
        self._vocabulary = vocabulary
        self._prompt = prompt
        names = active_samplers(sampling)
        self._stages = [name for name in names if name != "adaptive_p"]
        self._feedback: Feedback | None = AdaptiveP(sampling) if "adaptive_p" in names else None
        if sampling.mirostat:
            self._feedback = Mirostat(sampling, vocabulary.size)
        self._steered: dict[int, _Steered] = {}
        self._biases = token_biases(sampling, vocabulary)
        if sampling.ignore_eos:
            self._biases |= dict.fromkeys(vocabulary.ends, -np.inf)
        if sampling.grammar_last:
            # The temperature comes after it, or at 0 only the model's first choice would be left.
            self._stages.insert(len(self._stages) - (self._stages[-1:] == ["temperature"]), "mask")

    @functools.cached_property
    def reach(self) -> int:
        """How many of the likeliest allowed tokens it can pick from; 0 if it may be any."""
        sampling, stages = self._sampling, self._stages
        if self._biases or self._feedback or {"penalties", "dry", "mask"} & {*stages}:
            return 0
        is_greedy = "temperature" in stages and not (
            sampling.temperature or sampling.dynatemp_range
        )
        if is_greedy and _KEEPS_THE_BEST.issuperset(stages):
            return 1
        return sampling.top_k if stages[:1] == ["top_k"] else 0

    def chances(self, logits: Logits, allowed: NDArray[np.intp], reply: Sequence[int]) -> Chances:
        if self._biases:
            logits = logits.copy()
            logits[list(self._biases)] += list(self._biases.values())
        given = self._unsteered(logits, allowed, reply)
        return self._steer(self._feedback, given, reply) if self._feedback else given

    def _unsteered(
        self, logits: Logits, allowed: NDArray[np.intp], reply: Sequence[int]
    ) -> Chances:
        sampling = self._sampling
        offered = np.arange(len(logits)) if sampling.grammar_last and len(allowed) else allowed
        offered = offered[logits[offered] > -np.inf]
        if len(offered) < 2 and not (len(offered) and sampling.grammar_last):
            return Chances(offered, np.ones(len(offered)))
        if self._stages[:1] == ["top_k"] and len(offered) > 4 * sampling.top_k:
            # Top-k would drop the rest unseen, so they need not be copied.
            offered = offered[highest(logits[offered], sampling.top_k)]
        return self._through(CandidatePool(offered, logits[offered]), self._stages, allowed, reply)

    def _through(
        self,
        pool: CandidatePool,
        stages: list[str],
        allowed: NDArray[np.intp],
        reply: Sequence[int],
    ) -> Chances:
        sampling = self._sampling
        for index, name in enumerate(stages):
            if name == "xtc":
                # It strikes at random, so the chances are a mixture of both outcomes.
                struck = pool.without_top_choices(sampling.xtc_threshold, sampling.min_keep)
                rest = stages[index + 1 :]
                outcomes = [self._through(one, rest, allowed, reply) for one in (struck, pool)]
                return _mixed(outcomes, sampling.xtc_probability)
            if name == "mask":
                pool.logits[~np.isin(pool.ids, allowed)] = -np.inf
            else:
                self._apply(name, pool, reply)
            if (
                sampling.grammar_last
                and not np.isin(pool.ids[pool.logits > -np.inf], allowed).any()
            ):
                return Chances(allowed[:0], np.zeros(0), name.replace("_", "-") * (name != "mask"))
        weights = np.exp(pool.logits.astype(np.float64) - pool.logits.max())
        order = pool.ids.argsort()
        return _normalised(pool.ids[order].astype(np.intp), weights[order])

    def _apply(self, name: str, pool: CandidatePool, reply: Sequence[int]) -> None:
        settings, keep = self._sampling, max(self._sampling.min_keep, 1)
        match name:
            case "penalties":
                pool.penalise(
                    self._vocabulary.size,
                    self._recent(reply, settings.repeat_last_n),
                    settings.repeat_penalty,
                    settings.frequency_penalty,
                    settings.presence_penalty,
                )
            case "dry":
                pool.dry(self._phrases, self._recent(reply, settings.dry_penalty_last_n))
            case "top_n_sigma":
                pool.top_n_sigma(settings.top_n_sigma)
            case "top_k":
                pool.top_k(settings.top_k)
            case "typ_p":
                pool.typical_p(settings.typical_p, keep)
            case "top_p":
                pool.top_p(settings.top_p, keep)
            case "min_p":
                pool.min_p(settings.min_p, keep)
            case "temperature":
                spread = 0 if settings.mirostat else settings.dynatemp_range
                pool.temperature(settings.temperature, spread, settings.dynatemp_exponent)

    def _recent(self, reply: Sequence[int], count: int) -> list[int]:
        return [*self._prompt[-count:], *reply[-count:]][-count:]

    @functools.cached_property
    def _phrases(self) -> RepeatedPhrases:
        settings = self._sampling
        return RepeatedPhrases(
            self._vocabulary,
            settings.dry_multiplier,
            settings.dry_base,
            settings.dry_allowed_length,
            settings.dry_penalty_last_n,
            settings.dry_sequence_breakers,
        )

    def _steer(self, feedback: Feedback, given: Chances, reply: Sequence[int]) -> Chances:
        state = feedback.initial
        if reply and (last := self._steered.get(hash(tuple(reply[:-1])))):
            # A forced token that it could not have picked teaches it nothing.
            state, chance = last.state, last.result.of(reply[-1])
            state = feedback.updated(state, last.given.of(reply[-1]), chance) if chance else state
        result = given
        if len(given.ids) > 1:
            result = _normalised(given.ids, feedback.weights(state, given.chances))
        self._steered[hash(tuple(reply))] = _Steered(state, given, result)
        if len(self._steered) > REMEMBERED_STEPS:
            del self._steered[next(iter(self._steered))]
        return result


def _normalised(ids: NDArray[np.intp], weights: NDArray[np.float64]) -> Chances:
    possible = weights > 0
    return Chances(ids[possible], weights[possible] / weights.sum())


def _mixed(outcomes: Sequence[Chances], share: float) -> Chances:
    """`share` of the first, and the rest of the second."""
    first, second = outcomes
    ids, places = np.unique(np.concatenate([first.ids, second.ids]), return_inverse=True)
    weights = np.concatenate([first.chances * share, second.chances * (1 - share)])
    if not weights.any():
        return first
    return _normalised(ids, np.bincount(places, weights).astype(np.float64))
