"""The process behind `Probe`. To each JSON line it answers twice: ready, then the verdict."""

import json
import os
import queue
import re
import sys
import tempfile
import threading
from typing import IO, Any

from gbnf_lab.runtime import confine

_MEMORY_CAP = 3 << 29
_PREFIX = re.compile(r"^(?:\w+: )*error parsing grammar: ")


class _Parser:
    def __init__(self, log: IO[bytes]) -> None:
        # Imported late: the thread that watches the parent must be running by now.
        import llama_cpp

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

    def judge(self, source: str, *, with_model: bool) -> tuple[bool | None, str]:
        if with_model and not self._model:
            return None, "llama.cpp cannot read this model's vocabulary."
        vocab = self._llama.llama_model_get_vocab(self._model) if with_model else None
        self._log.seek(0)
        self._log.truncate()
        text = source.encode(errors="replace")
        if sampler := self._llama.llama_sampler_init_grammar(vocab, text, b"root"):
            self._llama.llama_sampler_free(sampler)
            return True, ""
        self._log.seek(0)
        return False, _PREFIX.sub("", self._log.readline(1000).decode(errors="replace").strip())


def _listen(requests: queue.SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)  # The parent is gone, and the main thread may be stuck inside llama.cpp.


def main() -> None:
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    with tempfile.TemporaryFile(buffering=0) as log, os.fdopen(os.dup(1), "w") as replies:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        parser = _Parser(log)
        confine("RLIMIT_AS", _MEMORY_CAP)
        while True:
            source, model = json.loads(requests.get())
            parser.use_model(model)
            print("ready", file=replies, flush=True)
            verdict = parser.judge(source, with_model=model is not None)
            print(json.dumps(verdict), file=replies, flush=True)


if __name__ == "__main__":
    main()
