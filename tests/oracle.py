"""llama.cpp's own grammar sampler, as the judge of what a grammar means."""

import ctypes
import functools
from pathlib import Path
from unittest import mock

import llama_cpp as llama
import numpy as np

from gbnf_lab.models.local import native

SAMPLES = Path(__file__).parent.parent / ".cache" / "llama.cpp"
CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])
FIRST_BYTE_TOKEN = 3  # In the llama-spm vocabulary, byte b is token 3 + b.
END_TOKEN = 2


def vocabulary_path(name):
    return SAMPLES / f"ggml-vocab-{name}.gguf"


@functools.cache
def load_vocab(path):
    params = llama.llama_model_default_params()
    params.vocab_only = True
    model = llama.llama_model_load_from_file(str(path).encode(), params)
    assert model, f"{path} is missing: run the tests with `make test`"
    return llama.llama_model_get_vocab(model)


def peer(path, **options):
    """llama-cpp-python's own model, on the kernels that gbnf-lab uses."""
    params = llama.llama_model_default_params()
    params.use_extra_bufts = not native.has_amx()
    with mock.patch.object(llama.llama_cpp, "llama_model_default_params", lambda: params):
        return llama.Llama(str(path), verbose=False, **options)


class Oracle:
    """One grammar sampler. Accepting a token that its mask forbids aborts the process."""

    def __init__(self, grammar, path=None):
        vocab = load_vocab(path or vocabulary_path("llama-spm"))
        self.size = llama.llama_vocab_n_tokens(vocab)
        # llama.cpp reads an empty text as "no grammar".
        self.sampler = grammar and llama.llama_sampler_init_grammar(
            vocab, grammar.encode(), b"root"
        )

    def __del__(self):
        if getattr(self, "sampler", None):
            llama.llama_sampler_free(self.sampler)

    def allows(self, tokens):
        data = np.zeros(len(tokens), CANDIDATE)
        data["id"] = tokens
        pointer = data.ctypes.data_as(llama.llama_token_data_p)
        array = llama.llama_token_data_array(pointer, len(data), -1, False)
        llama.llama_sampler_apply(self.sampler, ctypes.byref(array))
        return data["logit"] == 0

    def mask(self):
        return self.allows(np.arange(self.size))

    def accept(self, token):
        llama.llama_sampler_accept(self.sampler, token)


def loads(grammar):
    return bool(Oracle(grammar).sampler)


def verdict(grammar, text):
    """llama.cpp's "match", "incomplete" or "mismatch" for a text without NUL characters."""
    oracle = Oracle(grammar)
    assert oracle.sampler, "llama.cpp refuses the grammar"
    for character in text:
        *leading, last = (FIRST_BYTE_TOKEN + byte for byte in character.encode())
        # Only whole characters are judged, as llama.cpp is inexact on partial ones. Their leading
        # bytes are safe to accept unseen while the grammar can go on at all.
        if leading and not oracle.allows(FIRST_BYTE_TOKEN + np.arange(256)).any():
            return "mismatch"
        for token in leading:
            oracle.accept(token)
        if not oracle.allows([last])[0]:
            return "mismatch"
        oracle.accept(last)
    return "match" if oracle.allows([END_TOKEN])[0] else "incomplete"


def accepts(grammar, text):
    return verdict(grammar, text) == "match"
