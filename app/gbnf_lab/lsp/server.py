"""The language server: which request goes where, and when a file is checked."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from gbnf_lab.lsp import layout, problems, rules
from gbnf_lab.lsp.document import OpenFile

_Answer = Callable[[OpenFile, Any], object]

_PAUSE = 0.05  # Seconds without typing, after which a file is checked.
_REQUESTS: tuple[tuple[str, _Answer, object], ...] = (
    (types.TEXT_DOCUMENT_DEFINITION, rules.definition, None),
    (types.TEXT_DOCUMENT_REFERENCES, rules.references, None),
    (types.TEXT_DOCUMENT_PREPARE_RENAME, rules.prepare_rename, None),
    (types.TEXT_DOCUMENT_RENAME, rules.rename, None),
    (types.TEXT_DOCUMENT_COMPLETION, rules.completion, None),
    (types.TEXT_DOCUMENT_HOVER, rules.hover, None),
    (types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, rules.symbols, None),
    (types.TEXT_DOCUMENT_FORMATTING, layout.formatting, None),
    (types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, layout.colours, layout.LEGEND),
    (
        types.TEXT_DOCUMENT_CODE_ACTION,
        problems.code_actions,
        types.CodeActionOptions(problems.ACTION_KINDS),
    ),
)


class GrammarServer(LanguageServer):
    """The language server, with the latest version of each open file."""

    def __init__(self) -> None:
        super().__init__(problems.NAME, version("gbnf-lab"), types.TextDocumentSyncKind.Full)
        self._files: dict[str, OpenFile] = {}
        # The work has a thread, so that keystrokes are read meanwhile and stale checks are skipped.
        self._worker = ThreadPoolExecutor(1)
        for method, answer, options in _REQUESTS:
            self._serve(method, answer, options)

        @self.feature(types.TEXT_DOCUMENT_DID_OPEN)
        def opened(params: types.DidOpenTextDocumentParams) -> None:
            self._refresh(params.text_document.uri)

        @self.feature(types.TEXT_DOCUMENT_DID_CHANGE)
        def changed(params: types.DidChangeTextDocumentParams) -> None:
            self._refresh(params.text_document.uri)

        @self.feature(types.TEXT_DOCUMENT_DID_SAVE)
        def saved(params: types.DidSaveTextDocumentParams) -> None:
            for file in list(self._files.values()):
                if "$ref" in file.text:  # It may refer to the file that was saved.
                    self._refresh(file.uri)

        @self.feature(types.TEXT_DOCUMENT_DID_CLOSE)
        def closed(params: types.DidCloseTextDocumentParams) -> None:
            self._files.pop(uri := params.text_document.uri, None)
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def _serve(self, method: str, answer: _Answer, options: object) -> None:
        @self.feature(method, options)
        async def handle(params: Any) -> object:
            file = self._files.get(params.text_document.uri)
            return await self._work(lambda: answer(file, params)) if file else None

    def _work[Result](self, job: Callable[[], Result]) -> asyncio.Future[Result]:
        return asyncio.wrap_future(self._worker.submit(job))

    def _refresh(self, uri: str) -> None:
        file = self._files[uri] = OpenFile(self.workspace.get_text_document(uri))
        asyncio.get_running_loop().call_later(_PAUSE, self._check, file)

    def _is_current(self, file: OpenFile) -> bool:
        return self._files.get(file.uri) is file

    def _check(self, file: OpenFile) -> None:
        def publish(done: asyncio.Future[types.PublishDiagnosticsParams | None]) -> None:
            if (found := done.result()) and self._is_current(file):
                self.text_document_publish_diagnostics(found)

        checked = self._work(lambda: problems.diagnostics(file) if self._is_current(file) else None)
        checked.add_done_callback(publish)
