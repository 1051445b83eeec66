"""Further questions to a server, to learn why a request went as it did. Each is one token long."""

import contextlib
import re
from dataclasses import dataclass

from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.errors import LabError
from gbnf_lab.generation.replay.settings import setting_path
from gbnf_lab.generation.replay.turns import RequestTurns, with_turns
from gbnf_lab.models.server.api_server import Endpoint
from gbnf_lab.models.server.connection import Checkpoint
from gbnf_lab.production.exchange import ServerKind
from gbnf_lab.production.requests.answers import parse_object
from gbnf_lab.production.requests.apis import Api, Body, text_at
from gbnf_lab.production.requests.body import with_member
from gbnf_lab.production.requests.placement import reply_schemas
from gbnf_lab.production.requests.tools import call_schema, offered_tools

_MARKER = "~"  # No model starts with it unasked.
_ROOT = re.compile(r"^(?=[ \t]*root[ \t]*::=)[ \t]*", re.M)


@dataclass(frozen=True)
class ServerProber:
    """A server, with the API in which it is asked."""

    endpoint: Endpoint
    api: Api
    context: int  # Of a llama-server.
    checkpoint: Checkpoint

    def prompt(self, body: Body) -> str:
        """The prompt as the server renders it, or "" if it will not say."""
        if self.endpoint.kind is ServerKind.LLAMA_SERVER and self.api is Api.CHAT:
            return text_at(self._ask("/apply-template", body)[1], "prompt")
        if self.endpoint.kind is ServerKind.OLLAMA and self.api is not Api.RESPONSES:
            told = self._ask(self.api, {**self._briefly(body), "_debug_render_only": True})[1]
            return text_at(told, "_debug_info", "rendered_template")
        return ""

    def refuses(self, body: Body) -> bool:
        """Whether it fails on the body. llama-server gets too long a prompt, to spare decoding."""
        turns = RequestTurns(prompt="Hello" + " 1" * self.context)
        status, told = self._ask(self.api, self._briefly(with_turns(self.api, body, turns)))
        return not 0 < status < 400 and "context" not in text_at(told, "error", "message")

    def own_grammar(self, body: Body) -> str:
        """What llama-server's converter makes of the request's schema or tools."""
        if gbnf := text_at(body, "grammar"):
            return gbnf
        schemas = reply_schemas(body)
        schema = schemas[0].schema if schemas else call_schema(offered_tools(body))
        told = self._ask(Api.COMPLETION, {"prompt": "a", "n_predict": 0, "json_schema": schema})[1]
        return text_at(told, "generation_settings", "grammar")

    def drops(self, gbnf: str) -> bool:
        """Whether llama-server goes on without the grammar. Under a new root, it shows at once."""
        marked = f'root ::= "{_MARKER}"\n' + _ROOT.sub("former-", gbnf)
        asked = {"prompt": "1, 2, 3,", "n_predict": 1, "temperature": 0, "grammar": marked}
        status, told = self._ask(Api.COMPLETION, asked)
        return status == 200 and text_at(told, "content") != _MARKER

    def _briefly(self, body: Body) -> Body:
        limit = setting_path(self.api, body, "max_tokens")
        return {
            **with_member(with_member(body, limit, 1), ("stream_options",), None),
            "stream": False,
        }

    def _ask(self, path: str, body: Body) -> tuple[int, Body]:
        """The status and the answer. A server that does not answer gives 0 and nothing."""
        with contextlib.suppress(LabError):
            status, lines = self.endpoint.connection.send(path, json_text(body), self.checkpoint)
            return status, parse_object(b"\n".join(lines))
        return 0, {}
