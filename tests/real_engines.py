"""Asks each real engine what it makes of a schema or a tool list."""

import contextlib
import copy
import json
import re
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx

from gbnf_lab.production.engines.names import Engine
from tests import oracle, servers
from tests.models.tiny import write_model

_SECONDS = 30
_HANG_SECONDS = 3  # For an input that is expected to put the engine in an endless loop.
_HELLO = [{"role": "user", "content": "Hi"}]
_LOAD_FAILURE = re.compile("failed to parse grammar|left recursion|Failed to initialize samplers")


@dataclass(frozen=True)
class Answer:
    """`failure` is None, "refuses" (the converter), "unloadable" (its grammar) or "crashes"."""

    failure: str | None = None
    detail: str = ""
    grammar: str | None = None


def as_tools(schemas, names=None):
    """An OpenAI list of tools with these parameters."""
    names = names or [f"tool{number}" for number in range(len(schemas))]
    functions = ({"name": n, "parameters": one} for n, one in zip(names, schemas, strict=True))
    return [{"type": "function", "function": function} for function in functions]


class _Server:
    """A server that is started when it is needed, and again after it has crashed."""

    def __init__(self, model_path):
        self._model_path = model_path
        self._running = contextlib.ExitStack()
        self._client = None

    def close(self):
        self._running.close()
        self._client = None

    def _post(self, path, body, hangs=False):
        """The reply, which is None after a crash, and what the server logged meanwhile."""
        if not self._client:
            log = Path(self._running.enter_context(tempfile.TemporaryDirectory()), "log")
            url = self._running.enter_context(self._start(log))
            client = httpx.Client(base_url=url, trust_env=False)
            self._client = self._running.enter_context(client)
            self._log = self._running.enter_context(log.open(errors="replace"))
        self._log.read()
        try:
            seconds = _HANG_SECONDS if hangs else _SECONDS
            return self._client.post(path, json=body, timeout=seconds), self._log.read()
        except httpx.TransportError:
            self.close()
            return None, ""


class LlamaServer(_Server):
    def __init__(self, model_path, build):
        super().__init__(model_path)
        self._build = build

    def _start(self, log):
        template = ("--chat-template-file", servers.TOOL_TEMPLATE)
        return servers.running_server(
            self._build, self._model_path, *template, context=256, log=log
        )

    def schema(self, schema, with_grammar=True, hangs=False):
        # With no grammar, the model might write half a character, which is an error of its own.
        letter = [oracle.FIRST_BYTE_TOKEN + ord("a"), 1000]
        body = {"prompt": "A", "n_predict": 0, "json_schema": schema, "logit_bias": [letter]}
        return self._ask("/completion", body, hangs)

    def tools(self, tools):
        # The grammar is compiled before the prompt is found too long, so nothing is decoded.
        messages = [{"role": "user", "content": "Hi " * 300}]
        return self._ask("/v1/chat/completions", {"messages": messages, "tools": tools})

    def _ask(self, path, body, hangs=False):
        reply, log = self._post(path, body, hangs)
        if reply is None:
            return Answer("crashes")
        was_started = reply.is_success or "exceed_context_size" in reply.text
        # The log is written by a thread of its own, and can lag behind the reply.
        deadline = time.monotonic() + _SECONDS
        while was_started and "stop processing" not in log:
            assert time.monotonic() < deadline, log
            time.sleep(0.002)
            log += self._log.read()
        if _LOAD_FAILURE.search(log + reply.text):
            return Answer("unloadable", log[:300])
        if reply.is_success:
            return Answer(grammar=json.loads(reply.text)["generation_settings"]["grammar"])
        return Answer() if was_started else Answer("refuses", reply.text)


class Ollama(_Server):
    def _start(self, log):
        return servers.running_ollama(self._model_path, log)

    def schema(self, schema, with_grammar=True, hangs=False):
        reply, log = self._generate(schema, hangs)
        if reply is None and not hangs:
            # Just after its runner has died, Ollama can stall. A real crash happens again.
            reply, log = self._generate(schema)
        if reply is None:
            return Answer("crashes")
        if not reply.is_success:
            is_refused = "invalid JSON schema" in reply.text or reply.is_client_error
            return Answer("refuses" if is_refused else "unloadable", log[:300] + reply.text)
        return Answer(grammar=self._grammar(schema) if with_grammar else None)

    def tools(self, tools):
        body = {"model": servers.OLLAMA_TOOL_MODEL, "messages": _HELLO, "tools": tools}
        reply, _ = self._post("/api/chat", body | {"_debug_render_only": True, "stream": False})
        return Answer() if reply.is_success else Answer("refuses", reply.text)

    def _generate(self, schema, hangs=False):
        body = {"model": servers.OLLAMA_MODEL, "prompt": "A", "raw": True, "stream": False}
        body |= {"format": schema, "options": {"num_predict": 1}}
        return self._post("/api/generate", body, hangs)

    def _grammar(self, schema):
        """Ollama shows a grammar only in its log, and only one that does not load.

        So the schema gains an alternative with an unknown escape, which is mended afterwards.
        """
        schema = copy.deepcopy(schema) | {"$comment": " " * 250_000}
        target = schema
        for step in schema.get("$ref", "#").split("/")[1:]:
            target = target[step]
        target["oneOf"] = [target.copy(), {"pattern": r"^\q$"}]
        rules = re.findall(r"^[-\w]+ ::= .*\n", self._generate(schema)[1], re.MULTILINE)
        return "".join(dict.fromkeys(rules)).replace(r'("\q")', r'("\x01")') or None


class PythonConverter:
    """llama-cpp-python's converter, in a child, since it can loop and its grammar can abort."""

    def __init__(self):
        self._child = None

    def close(self):
        if self._child:
            self._child.kill()
            self._child.communicate()
        self._child = None

    def schema(self, schema, with_grammar=True, hangs=False):
        self._child = self._child or subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        print(
            _HANG_SECONDS if hangs else _SECONDS,
            json.dumps(schema),
            file=self._child.stdin,
            flush=True,
        )
        if line := self._child.stdout.readline():
            return Answer(*json.loads(line))
        self.close()
        return Answer("crashes")

    def tools(self, tools):
        """It converts only the tool that is chosen, so each is tried alone."""
        answers = (self.schema(tool["function"]["parameters"]) for tool in tools)
        return next((answer for answer in answers if answer.failure), Answer())


def _convert_lines():
    from llama_cpp.llama_grammar import json_schema_to_gbnf

    for line in sys.stdin:
        seconds, _, schema = line.partition(" ")
        signal.alarm(int(seconds))
        try:
            grammar = json_schema_to_gbnf(schema)
        except Exception as error:
            answer = ["refuses", repr(error)[:300], None]
        else:
            answer = [None if oracle.loads(grammar) else "unloadable", "", grammar]
        signal.alarm(0)
        print(json.dumps(answer), flush=True)


@contextlib.contextmanager
def real_engines():
    """Each `Engine`, as an object with `schema(schema)` and `tools(tools)`."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        # Grammars do not depend on the model, and a tiny one is soon loaded again after a crash.
        model_path = write_model(Path(folder, "tiny.gguf"), "llama")
        engines = {
            Engine.LLAMA_CPP: LlamaServer(model_path, "vendored"),
            Engine.B9222: LlamaServer(model_path, "b9222"),
            Engine.PYTHON: PythonConverter(),
            Engine.OLLAMA: Ollama(model_path),
        }
        for engine in engines.values():
            running.callback(engine.close)
        yield engines


if __name__ == "__main__":
    _convert_lines()
