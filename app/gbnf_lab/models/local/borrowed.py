"""Working inside a `llama_cpp.Llama` that belongs to the user's own program."""

import ctypes
import weakref
from collections.abc import Iterable
from typing import Any

import llama_cpp as llama

from gbnf_lab.constraints.vocabulary import Vocabulary

_vocabularies: weakref.WeakKeyDictionary[llama.Llama, Vocabulary] = weakref.WeakKeyDictionary()


class ProcessorList(llama.LogitsProcessorList):
    """Logits processors that also apply in a call with a `logit_bias`.

    There llama-cpp-python goes on with what `extend` returns, which for a plain list is None.
    """

    def extend(self, processors: Iterable[Any]) -> Any:
        added = list(processors)
        if [getattr(one, "__name__", "") for one in added] == ["logit_bias_processor"]:
            return llama.LogitsProcessorList([*self, *added])
        return super().extend(added)


def generation_of(llm: llama.Llama) -> object:
    """The identity of a call: the same for all its tokens, and new for the next call."""
    return llm._sampler


def vocabulary_of(llm: llama.Llama) -> Vocabulary:
    if llm not in _vocabularies:
        # The import takes over llama.cpp's log, which is not ours here. So it cannot be lazy.
        log, user_data = llama.llama_log_callback(), ctypes.c_void_p()
        llama.llama_log_get(ctypes.byref(log), ctypes.byref(user_data))
        from gbnf_lab.models.local.native import NativeVocabulary

        llama.llama_log_set(log, user_data)

        class BorrowedVocabulary(NativeVocabulary):
            def __del__(self) -> None:
                """The model is its owner's to free."""

        _vocabularies[llm] = BorrowedVocabulary(llm.model)
    return _vocabularies[llm]
