"""llama.cpp's own samplers, applied to arrays of candidates."""

import ctypes
from collections.abc import Iterable
from typing import Any

import llama_cpp as llama
import numpy as np
from numpy.typing import NDArray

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


class Candidates:
    """Each sampler is made, applied and freed, so that none carries state from step to step."""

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

    def top_k(self, k: int) -> None:
        self._apply(llama.llama_sampler_init_top_k(k))

    def top_p(self, p: float) -> None:
        self._apply(llama.llama_sampler_init_top_p(p, 1))

    def min_p(self, p: float) -> None:
        self._apply(llama.llama_sampler_init_min_p(p, 1))

    def temperature(self, temperature: float) -> None:
        self._apply(llama.llama_sampler_init_temp(temperature))

    def _apply(self, sampler: Any) -> None:
        llama.llama_sampler_apply(sampler, ctypes.pointer(self._array))
        llama.llama_sampler_free(sampler)
