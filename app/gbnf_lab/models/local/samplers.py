"""llama.cpp's own samplers, applied to arrays of candidates."""

import ctypes
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import llama_cpp as llama
import numpy as np
from numpy.typing import NDArray

from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.models.local import native

# The keys under general.sampling in a GGUF, with our names for them.
_FILE_KEYS = {
    "temp": "temperature",
    "penalty_last_n": "repeat_last_n",
    "penalty_repeat": "repeat_penalty",
    "sequence": "samplers",
    **{name: name for name in ("top_k", "top_p", "min_p", "xtc_probability", "xtc_threshold")},
    **{name: name for name in ("mirostat", "mirostat_tau", "mirostat_eta")},
}
CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])


def file_defaults(handle: llama.llama_model_p) -> tuple[tuple[str, str], ...]:
    """The sampling settings that a GGUF recommends, which llama.cpp's programs start from."""
    found = (
        (name, native.metadata(handle, f"general.sampling.{key}"))
        for key, name in _FILE_KEYS.items()
    )
    return tuple((name, value) for name, value in found if value)


class RepeatedPhrases:
    """llama.cpp's DRY sampler. Making one reads the whole vocabulary, so a run keeps it."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        multiplier: float,
        base: float,
        allowed: int,
        last: int,
        breakers: Sequence[str],
    ) -> None:
        assert isinstance(vocabulary, native.NativeVocabulary)
        texts = (ctypes.c_char_p * len(breakers))(*(text.encode() for text in breakers))
        self.sampler = llama.llama_sampler_init_dry(
            vocabulary.vocab, multiplier, base, allowed, last, texts, len(texts)
        )
        weakref.finalize(self, llama.llama_sampler_free, self.sampler)


class CandidatePool:
    """Tokens and their logits, which each sampler changes or thins out. No sampler keeps state."""

    def __init__(self, ids: NDArray[np.intp], logits: NDArray[np.float32]) -> None:
        self._data = np.zeros(len(ids), CANDIDATE)
        self._data["id"], self._data["logit"] = ids, logits
        pointer = ctypes.cast(self._data.ctypes.data, llama.llama_token_data_p)
        self._array = llama.llama_token_data_array(pointer, len(ids), -1, False)

    @property
    def ids(self) -> NDArray[Any]:
        return self._data["id"][: self._array.size]

    @property
    def logits(self) -> NDArray[Any]:
        return self._data["logit"][: self._array.size]

    def penalise(
        self, size: int, recent: Iterable[int], repeat: float, frequency: float, presence: float
    ) -> None:
        tokens = list(recent)
        sampler = llama.llama_sampler_init_penalties(size, len(tokens), repeat, frequency, presence)
        for token in tokens:
            llama.llama_sampler_accept(sampler, token)
        self._apply(sampler)

    def dry(self, phrases: RepeatedPhrases, recent: Iterable[int]) -> None:
        llama.llama_sampler_reset(phrases.sampler)
        for token in recent:
            llama.llama_sampler_accept(phrases.sampler, token)
        llama.llama_sampler_apply(phrases.sampler, ctypes.pointer(self._array))

    def top_n_sigma(self, n: float) -> None:
        self._apply(llama.llama_sampler_init_top_n_sigma(n))

    def top_k(self, k: int) -> None:
        self._apply(llama.llama_sampler_init_top_k(k))

    def typical_p(self, p: float, keep: int) -> None:
        self._apply(llama.llama_sampler_init_typical(p, keep))

    def top_p(self, p: float, keep: int) -> None:
        self._apply(llama.llama_sampler_init_top_p(p, keep))

    def min_p(self, p: float, keep: int) -> None:
        self._apply(llama.llama_sampler_init_min_p(p, keep))

    def without_top_choices(self, threshold: float, keep: int) -> CandidatePool:
        """What is left where XTC strikes."""
        copy = CandidatePool(self.ids, self.logits)
        copy._apply(llama.llama_sampler_init_xtc(1.0, threshold, keep, 0))
        # It sorts them, and then moves the array's start past those that it drops.
        kept = copy._data[len(copy._data) - copy._array.size :]
        return CandidatePool(kept["id"], kept["logit"])

    def temperature(self, temperature: float, spread: float, exponent: float) -> None:
        # With the best at zero, even a tiny temperature cannot overflow.
        self.logits[:] -= self.logits.max()
        self._apply(llama.llama_sampler_init_temp_ext(temperature, spread, exponent))

    def _apply(self, sampler: Any) -> None:
        llama.llama_sampler_apply(sampler, ctypes.pointer(self._array))
        llama.llama_sampler_free(sampler)
