"""The process behind `Probe`."""

import os
import re
import tempfile
from typing import IO, Any

import llama_cpp

from gbnf_lab.child_process import confine, serve

_MEMORY_HEADROOM = 1 << 30
_PREFIX = re.compile(r"^(?:\w+: )*error parsing grammar: ")


class _Parser:
    """llama.cpp's parser, which prints its complaints to `log`. `Probe` calls its methods."""

    def __init__(self, log: IO[bytes]) -> None:
        self._llama: Any = llama_cpp
        self._llama.llama_log_set(self._llama.llama_log_callback(0), None)  # Plain stderr.
        self._log = log
        self._path: str | None = None
        self._model: object = None

    def use_model(self, path: str | None) -> None:
        if path is None or (path == self._path and self._model):
            return
        if self._model:
            self._llama.llama_model_free(self._model)
        params = self._llama.llama_model_default_params()
        params.vocab_only = True
        self._model = self._llama.llama_model_load_from_file(os.fsencode(path), params)
        self._path = path

    def judge(self, source: str, with_model: bool) -> tuple[bool | None, str]:
        if with_model and not self._model:
            return None, "llama.cpp cannot read this model's vocabulary."
        vocab = self._llama.llama_model_get_vocab(self._model) if with_model else None
        confine(_MEMORY_HEADROOM)
        self._log.seek(0)
        self._log.truncate()
        text = source.encode(errors="replace")
        if sampler := self._llama.llama_sampler_init_grammar(vocab, text, b"root"):
            self._llama.llama_sampler_free(sampler)
            return True, ""
        self._log.seek(0)
        return False, _PREFIX.sub("", self._log.readline(1000).decode(errors="replace").strip())


def main() -> None:
    with tempfile.TemporaryFile(buffering=0) as log:
        os.dup2(log.fileno(), 2)
        serve(_Parser(log))


if __name__ == "__main__":
    main()
