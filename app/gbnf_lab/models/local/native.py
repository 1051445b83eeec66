"""Loads GGUF files with llama.cpp, and keeps its logging off the terminal."""

import collections
import ctypes
import os
from collections.abc import Callable
from pathlib import Path

import llama_cpp as llama

from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.errors import LabError
from gbnf_lab.text import inert

# ggml_log_level, by ggml.h. llama-cpp-python's own table of these is out of date.
_LOG_ERROR = 4
_CONTROL = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_UNKNOWN

_errors: collections.deque[str] = collections.deque(maxlen=8)


@llama.llama_log_callback  # type: ignore[untyped-decorator]
def _log(level: int, text: bytes, _: ctypes.c_void_p) -> None:
    if level == _LOG_ERROR:
        _errors.append(text.decode(errors="replace").strip())


llama.llama_log_set(_log, ctypes.c_void_p())
llama.llama_backend_init()


def complaint() -> str:
    """The first error that llama.cpp logged since the last call, as a sentence."""
    first = _errors[0].partition(": ")[2] if _errors else ""
    _errors.clear()
    return f"llama.cpp says: {inert(first)}" if first else "llama.cpp gave no reason."


def has_amx() -> bool:
    """Whether this build has AMX kernels. Built by GCC 12 they die with SIGILL, so none is used."""
    return b"AMX" in llama.llama_print_system_info()


def load_handle(
    path: Path, *, gpu_layers: int | None = None, vocab_only: bool = False
) -> llama.llama_model_p:
    title = f"Cannot load {path}"
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise LabError(title, "It is not a GGUF file.")
    except OSError as error:
        raise LabError(title, f"{error.strerror}.") from error
    params = llama.llama_model_default_params()
    params.vocab_only = vocab_only
    if gpu_layers is not None:
        params.n_gpu_layers = gpu_layers
    params.use_extra_bufts = not has_amx()
    _errors.clear()
    if not (handle := llama.llama_model_load_from_file(os.fsencode(path), params)):
        raise LabError(title, f"It may be cut short, damaged or too new. {complaint()}")
    return llama.llama_model_p(handle)


def read_string(fill: Callable[[ctypes.Array[ctypes.c_char], int], int]) -> str:
    """Calls one of llama.cpp's snprintf-style getters."""
    buffer = ctypes.create_string_buffer(512)
    return buffer.value.decode(errors="replace") if fill(buffer, len(buffer)) > 0 else ""


def metadata(handle: llama.llama_model_p, key: str) -> str:
    return read_string(lambda *out: llama.llama_model_meta_val_str(handle, key.encode(), *out))


class NativeVocabulary(Vocabulary):
    """A GGUF file's vocabulary. It owns the model handle, so that tokenizing always stays safe."""

    def __init__(self, handle: llama.llama_model_p) -> None:
        self.handle = handle
        self._free = llama.llama_model_free  # Module names are gone at interpreter exit.
        vocab = llama.llama_model_get_vocab(handle)
        if not vocab or llama.llama_vocab_type(vocab) == llama.LLAMA_VOCAB_TYPE_NONE:
            raise LabError("Not a language model", "The file has no vocabulary.")
        self.vocab = vocab
        ids = range(llama.llama_vocab_n_tokens(vocab))
        self.attributes = [llama.llama_vocab_get_attr(vocab, token) for token in ids]
        unusual = [t for t in ids if self.attributes[t] != llama.LLAMA_TOKEN_ATTR_NORMAL]
        self.bos = llama.llama_vocab_bos(vocab)
        self.eos = llama.llama_vocab_eos(vocab)
        self.adds_bos = llama.llama_vocab_get_add_bos(vocab) and self.bos >= 0
        super().__init__(
            _read_pieces(vocab, ids),
            ends=[token for token in ids if llama.llama_vocab_is_eog(vocab, token)],
            controls=[token for token in unusual if self.attributes[token] & _CONTROL],
            tokenize=self._tokenize,
        )

    def __del__(self) -> None:
        self._free(self.handle)

    def strips(self, token: int) -> tuple[bool, bool]:
        """Whether the token swallows the whitespace before it, and after it."""
        attributes = self.attributes[token]
        return (
            bool(attributes & llama.LLAMA_TOKEN_ATTR_LSTRIP),
            bool(attributes & llama.LLAMA_TOKEN_ATTR_RSTRIP),
        )

    def suppressed(self) -> list[int]:
        """Tokens that the GGUF tells llama.cpp's tools never to sample."""
        count = ctypes.c_int32()
        tokens = llama.llama_vocab_get_suppress_tokens(self.vocab, ctypes.pointer(count))
        return [int(tokens[index]) for index in range(count.value)] if tokens else []

    def _tokenize(self, text: str, special: bool) -> list[int]:
        data = text.encode()
        # SentencePiece can spend three byte tokens on one space, and adds a space of its own.
        tokens = (llama.llama_token * (3 * len(data) + 8))()
        count = llama.llama_tokenize(
            self.vocab, data, len(data), tokens, len(tokens), False, special
        )
        return tokens[:count]


def _read_pieces(vocab: llama.llama_vocab_p, ids: range) -> list[bytes]:
    buffer = ctypes.create_string_buffer(256)
    pieces = []
    for token in ids:
        while (size := llama.llama_token_to_piece(vocab, token, buffer, len(buffer), 0, True)) < 0:
            buffer = ctypes.create_string_buffer(-size)
        pieces.append(buffer.raw[:size])
    return pieces


def load_vocabulary(path: Path) -> NativeVocabulary:
    """A model's vocabulary, without reading its weights."""
    return NativeVocabulary(load_handle(path, vocab_only=True))
