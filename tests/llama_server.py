"""A real llama-server on loopback, and a mock of one for the failures that it will not show."""

import contextlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.server.model import ServerModel
from tests.servers import running_program

pytest_plugins = ["tests.servers"]

KEY = "key-for-the-tests"
CONTEXT = 256


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH: install llama.cpp")


@pytest.fixture(scope="session")
def llama_server(model_path):
    """Its address. It has one slot, so a stream that was left open would block the next test."""
    server = program("llama-server")
    with running_program(server, model_path, "--api-key", KEY, context=CONTEXT) as url:
        yield url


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
