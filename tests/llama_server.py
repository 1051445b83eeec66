"""A real llama-server on loopback, and a mock of one for the failures that it will not show."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.server.model import ServerModel

KEY = "key-for-the-tests"
CONTEXT = 256


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH: install llama.cpp")


@pytest.fixture(scope="session")
def llama_server(model_path, tmp_path_factory):
    """Its address. It has one slot, so a stream that was left open would block the next test."""
    command = [program("llama-server"), "-m", model_path, "--api-key", KEY, "-c", str(CONTEXT)]
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    command += ["--host", "127.0.0.1", "--port", str(port), "-np", "1", "-t", "1"]
    url, log = f"http://127.0.0.1:{port}", tmp_path_factory.mktemp("llama-server") / "log"
    environment = {name: value for name, value in os.environ.items() if "LLAMA_" not in name}
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process,
    ):
        try:
            while not _is_ready(url):
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
            yield url
        finally:
            process.kill()


def _is_ready(url):
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(f"{url}/health").is_success


@pytest.fixture
def server_url(llama_server, monkeypatch):
    monkeypatch.setenv("LLAMA_API_KEY", KEY)
    return llama_server


@pytest.fixture
def server_runner(server_url):
    with contextlib.closing(ServerModel(server_url)) as model:
        yield Runner(model)


def token_event(text, count):
    """For the mock, whose tokens are bytes."""
    one = {"id": ord(text), "bytes": [ord(text)], "logprob": -0.5}
    ranked = [{**one, "top_logprobs": [one]}]
    event = {"stop": False, "tokens": [ord(text)], "tokens_predicted": count, "content": text}
    return {**event, "completion_probabilities": ranked}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        length = int(self.headers.get("Content-Length", 0))
        self.body = json.loads(self.rfile.read(length)) if length else None
        self.server.requests.append(self)
        with contextlib.suppress(ConnectionError):
            self.server.routes.get(self.path, lambda request: request.answer({}, 404))(self)

    do_POST = do_GET

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def stream(self, *events):
        lines = (e if isinstance(e, str) else f"data: {json.dumps(e)}\n\n" for e in events)
        self.answer("".join(lines).encode(), **{"Content-Type": "text/event-stream"})

    def stay_silent(self):
        """Until the client hangs up."""
        self.connection.recv(1)
        self.server.hung_up.set()


@pytest.fixture
def mock_server(monkeypatch):
    """Answers as llama-server does until a test replaces one of its `routes`."""
    monkeypatch.delenv("LLAMA_API_KEY", raising=False)
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.requests, server.hung_up = [], threading.Event()
    listing = {"data": [{"id": "/srv/models/Mock.gguf", "meta": {"n_vocab": 257}}]}
    ends = {"stop": True, "generation_settings": {"logit_bias": [{"token": 256, "bias": None}]}}
    server.routes = {
        "/props": lambda request: request.answer({"default_generation_settings": {"n_ctx": 64}}),
        "/v1/models": lambda request: request.answer(listing),
        "/completion": lambda request: request.stream(ends),
        "/tokenize": lambda request: request.answer(
            {"tokens": [{"id": byte, "piece": [byte]} for byte in request.body["content"].encode()]}
        ),
    }
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
