"""The real engines on loopback: two builds of llama-server, and Ollama.

Environment variables name the programs, and `.ci/run` sets them. A test that needs one carries
the `engines` mark, and fails without it. This module is a pytest plugin: PYTEST_DONT_REWRITE
"""

import contextlib
import hashlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
import pytest

TEMPLATES = Path(__file__).parent.parent / ".cache" / "llama.cpp" / "templates"
TOOL_TEMPLATE = TEMPLATES / "Qwen-Qwen2.5-7B-Instruct.jinja"
OLLAMA_MODEL, OLLAMA_TOOL_MODEL = "smol", "smol-tools"
VARIABLES = {
    "vendored": "TEST_SERVER_VENDORED",
    "b9222": "TEST_SERVER_B9222",
    "ollama": "TEST_OLLAMA",
}
_START_SECONDS = 120
_CHATML = """{{- range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}
{{- range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
# Ollama offers tools only to a model whose template names them.
_CHATML_WITH_TOOLS = """{{- if .Tools }}<|im_start|>system
You may call these tools:
{{- range .Tools }}
{{ json .Function }}
{{- end }}<|im_end|>
{{ end }}""" + _CHATML.replace("{{- range .Messages", "{{ range .Messages")


def engine_program(build):
    path = os.environ.get(VARIABLES[build], "")
    assert Path(path).is_file(), f"Set {VARIABLES[build]} to the program, or run .ci/run"
    return path


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@contextlib.contextmanager
def _serving(command, health_url, log=None, **variables):
    """Runs the command, without the user's own settings for it, once it answers at the URL."""
    inherited = {name: value for name, value in os.environ.items() if "LLAMA_" not in name}
    with (
        log.open("w+b") if log else tempfile.TemporaryFile() as output,
        subprocess.Popen(
            command, stdout=output, stderr=output, env=inherited | variables, process_group=0
        ) as process,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(health_url):
                if process.poll() is not None or time.monotonic() > deadline:
                    output.seek(0)
                    raise AssertionError(output.read().decode(errors="replace"))
                time.sleep(0.05)
            yield
        finally:
            # The whole group, since Ollama runs each model in a child.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _is_ready(url):
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success


@contextlib.contextmanager
def running_program(program, model_path, *arguments, context=2048, log=None):
    """The address of a llama-server with one slot and one thread, unless the arguments differ."""
    port = _free_port()
    command = [program, "-m", model_path, "-c", context, "-np", 1, "-t", 1, *arguments]
    command += ["--host", "127.0.0.1", "--port", port]
    url = f"http://127.0.0.1:{port}"
    with _serving(list(map(str, command)), f"{url}/health", log):
        yield url


def running_server(build, model_path, *arguments, context=2048, log=None):
    """The address of the "vendored" or the "b9222" llama-server. `log` is a file for its output."""
    return running_program(engine_program(build), model_path, *arguments, context=context, log=log)


@contextlib.contextmanager
def running_ollama(model_path, log=None):
    """The address of an Ollama with a home of its own, no cloud features and the model imported."""
    address = f"127.0.0.1:{_free_port()}"
    url = f"http://{address}"
    with (
        tempfile.TemporaryDirectory() as home,
        _serving(
            [engine_program("ollama"), "serve"],
            f"{url}/api/version",
            log,
            HOME=home,
            OLLAMA_HOST=address,
            OLLAMA_NO_CLOUD="1",
            OLLAMA_CONTEXT_LENGTH="2048",
        ),
    ):
        _import_model(url, Path(model_path))
        yield url


def _import_model(url, path):
    weights = path.read_bytes()
    digest = f"sha256:{hashlib.sha256(weights).hexdigest()}"
    with httpx.Client(base_url=url, timeout=_START_SECONDS, trust_env=False) as client:
        client.post(f"/api/blobs/{digest}", content=weights).raise_for_status()
        for name, template in ((OLLAMA_MODEL, _CHATML), (OLLAMA_TOOL_MODEL, _CHATML_WITH_TOOLS)):
            model = {"model": name, "files": {path.name: digest}, "template": template}
            settings = {"parameters": {"num_thread": 1}, "stream": False}
            client.post("/api/create", json=model | settings).raise_for_status()


@pytest.fixture(scope="session")
def start_server(model_path):
    """Starts a build with extra arguments, and gives its address. Equal calls share a server."""
    urls = {}
    with contextlib.ExitStack() as servers:

        def start(build, *arguments, context=2048):
            if (key := (build, arguments, context)) not in urls:
                server = running_server(build, model_path, *arguments, context=context)
                urls[key] = servers.enter_context(server)
            return urls[key]

        yield start


@pytest.fixture(scope="session")
def vendored_server(start_server):
    """Its address. Its template takes tools, which the default model's own does not."""
    return start_server("vendored", "--chat-template-file", TOOL_TEMPLATE)


@pytest.fixture(scope="session")
def b9222_server(start_server):
    """Its address. It sends `__verbose` only when started with -v."""
    return start_server("b9222", "--chat-template-file", TOOL_TEMPLATE, "-v")


@pytest.fixture(scope="session")
def ollama_server(model_path):
    with running_ollama(model_path) as url:
        yield url
