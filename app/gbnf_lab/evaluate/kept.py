"""Replies that are kept between runs, so that an edit runs only what it can change."""

import contextlib
import functools
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from gbnf_lab.evaluate.inputs import request_for
from gbnf_lab.evaluate.scoring import ReplyDigest, digest_of
from gbnf_lab.evaluate.store import ResultStore
from gbnf_lab.files import stamp
from gbnf_lab.generation.batch.recall import recall
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.setup import template_tools
from gbnf_lab.places import data_folder
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.placeholders import placeholders
from gbnf_lab.storage.presets import Preset


class KeptReplies:
    """One preset's replies on one model file, under keys that hold all that decides them.

    Beside each reply stand the model's rankings of tokens, which often settle the reply under
    another grammar too.
    """

    def __init__(
        self, store: ResultStore, runner: Runner, preset: Preset, *, batched: bool
    ) -> None:
        self._store = store
        self._runner = runner
        self._preset = preset
        self._names = placeholders(request := preset.request)
        info = replace(runner.model.info, takes_every_core=False, has_spare_cores=False)
        assert info.path
        setting = (_program(), stamp(info.path), repr(info), batched)
        self._reply_key = _key(setting, request)
        # Of a grammar, only its tools reach the prompt.
        tools = template_tools(request.grammar)
        self._rankings_key = _key(setting, "rankings", replace(request, grammar=None), tools)

    def find(self, case: Case) -> ReplyDigest | None:
        values = self._values(case)
        if data := self._store.get(_key(self._reply_key, values)):
            return msgspec.msgpack.decode(data, type=ReplyDigest)
        rankings = self._store.get(_key(self._rankings_key, values))
        branch = rankings and recall(self._runner, request_for(self._preset, case), rankings)
        if not branch:
            return None
        self.keep(case, digest := digest_of(branch), b"")
        return digest

    def keep(self, case: Case, digest: ReplyDigest, rankings: bytes) -> None:
        values = self._values(case)
        if digest.ran:
            self._store.put(_key(self._reply_key, values), msgspec.msgpack.encode(digest))
        if digest.ran and rankings:
            self._store.put(_key(self._rankings_key, values), rankings)

    def _values(self, case: Case) -> list[str]:
        variables = dict(case.variables)
        return [variables[name] for name in self._names]


@contextlib.contextmanager
def kept_replies(runner: Runner, preset: Preset, *, batched: bool) -> Iterator[KeptReplies | None]:
    """The preset's kept replies, or None for a server, whose model and options can change."""
    if runner.model.info.path is None:
        yield None
        return
    with contextlib.closing(ResultStore(data_folder() / "results.sqlite")) as store:
        yield KeptReplies(store, runner, preset, batched=batched)


def _key(*parts: object) -> bytes:
    return hashlib.blake2b(msgspec.msgpack.encode(parts), digest_size=20).digest()


@functools.cache
def _program() -> bytes:
    """A key that changes with any file of this program, so that no other version's are used."""
    return _key([stamp(file) for file in sorted(Path(__file__).parents[1].rglob("*.py"))])
