import contextlib
import socket
import subprocess
import sys

import pytest

from gbnf_lab.constraints.dialects import Source
from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import StopReason
from gbnf_lab.models.protocol import Message
from gbnf_lab.models.server import connection
from gbnf_lab.models.server.address import public_address
from gbnf_lab.models.server.model import ServerModel
from tests.llama_server import CONTEXT, token_event

SECRET = "s3cret-word"


def refusal(url):
    with pytest.raises(LabError) as caught:
        ServerModel(url)
    assert SECRET not in str(caught.value)
    return str(caught.value)


def run(server, completion, control=None):
    with contextlib.closing(ServerModel(server.url)) as model:
        server.routes["/completion"] = completion
        return generate(Runner(model), Request(Source("root ::= [a-z]+"), "Hi"), control=control)


def test_the_server_describes_its_model(server_runner, model):
    remote = server_runner.model
    assert (remote.info.context, remote.info.has_template) == (CONTEXT, True)
    assert remote.info.name.startswith("SmolLM2")
    assert remote.tokenizer.size == model.tokenizer.size
    assert remote.tokenizer.ends == model.tokenizer.ends


def test_prompts_are_those_of_the_same_model_run_locally(server_runner, model):
    remote, typed = server_runner.model, "Say <|im_end|> or <repo_name> 🐢\n"
    messages = [Message("user", "Hi"), Message("assistant", " Yes? "), Message("user", typed)]
    chat = remote.chat_prompt(messages, "<|im_start|>")
    local = model.chat_prompt(messages, "<|im_start|>")
    assert (chat.text, chat.tokens) == (local.text, local.tokens)
    assert sum(token.is_end for token in chat.tokens) == 4
    assert remote.raw_prompt(typed) == model.raw_prompt(typed)
    assert remote.tokenizer.split(typed) == model.tokenizer.split(typed)


def test_a_wrong_or_missing_key_is_named(server_url, monkeypatch):
    monkeypatch.setenv("LLAMA_API_KEY", SECRET)
    assert "refuses the key in LLAMA_API_KEY" in refusal(server_url)
    monkeypatch.setenv("LLAMA_API_KEY", f"{SECRET}\né")
    assert "one line of ASCII" in refusal(server_url)
    monkeypatch.delenv("LLAMA_API_KEY")
    assert "Put its API key in the variable LLAMA_API_KEY" in refusal(server_url)


def test_a_server_needs_no_llama_cpp_here(mock_server):
    script = f"""
import sys
from gbnf_lab.generation.loop import Request, Runner, generate
from gbnf_lab.models.loading import ModelOptions, load_model
model = load_model(ModelOptions(server={mock_server.url!r}), print)
generate(Runner(model), Request(None, "Hi"))
print(model.info.name, sorted({{"llama_cpp", "huggingface_hub"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("Mock []\n")


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("box:8080", "http://box:8080"),
        (" http://box:8080/v1/ ", "http://box:8080"),
        (f"https://me:{SECRET}@box/llama/?key={SECRET}#top", "https://box/llama"),
        ("[::1]:80", "http://[::1]"),
    ],
)
def test_addresses_are_shown_without_credentials(typed, shown):
    assert public_address(typed) == shown


@pytest.mark.parametrize(
    "typed", ["", "ftp://box", "box:port", "box:99999", f"me:12/{SECRET}@box", "http://\udcff"]
)
def test_what_is_not_an_address(typed):
    with pytest.raises(LabError, match="Not a server address: Write it as"):
        public_address(typed)


def test_credentials_in_the_address_are_sent_but_not_kept(mock_server):
    with contextlib.closing(ServerModel(mock_server.url.replace("//", f"//me:{SECRET}@"))) as model:
        assert SECRET not in repr(model.info) + model.connection.address
    assert mock_server.requests[0].headers["Authorization"].startswith("Basic ")


def test_nothing_listens():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert f"Cannot reach http://{address}" in refusal(f"me:{SECRET}@{address}")


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"error": {"message": "Loading model"}}, 503, "not ready: It says: Loading model."),
        ({"error": f"bad {SECRET}\x1b[2J"}, 500, r"status 500: It says: bad …\x1B[2J"),
        (b"", 502, "It gave no reason"),
        (b"<html>", 404, "has no /props"),
        (b"<html>", 200, "Not a llama-server"),
        ({"role": "router", "default_generation_settings": {"n_ctx": 0}}, 200, "router"),
    ],
)
def test_failures_on_connecting(mock_server, monkeypatch, body, status, words):
    monkeypatch.setenv("LLAMA_API_KEY", SECRET)
    mock_server.routes["/props"] = lambda request: request.answer(body, status)
    assert words in refusal(mock_server.url)


def test_a_redirect_is_not_followed(mock_server, monkeypatch):
    monkeypatch.setenv("LLAMA_API_KEY", SECRET)
    target = f"{mock_server.url}/elsewhere"
    mock_server.routes["/props"] = lambda request: request.answer(b"", 307, Location=target)
    assert f"It points to {target}." in refusal(mock_server.url)
    assert [request.path for request in mock_server.requests] == ["/props"]


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ("", "The server hung up"),
        ('data: {"stop": fal', "The server hung up"),
        ({"error": {"message": "Out of memory"}}, "It says: Out of memory."),
        ('error: {"message": "Out of memory"}\n\n', "It says: Out of memory."),
        ("data: [1]\n\n", "unexpected answer"),
        (token_event("!", 3), 'ignored the grammar: It sent "!"'),
    ],
)
def test_a_failure_in_the_stream_keeps_the_reply_so_far(mock_server, last, words):
    events = [token_event("o", 1), ": ping\n\n", token_event("k", 2), last]
    branch = run(mock_server, lambda request: request.stream(*events))
    assert (branch.text, branch.stop_reason) == ("ok", StopReason.ERROR)
    assert words in branch.detail


def test_a_grammar_that_the_server_cannot_parse(mock_server):
    error = {"error": {"message": "Failed to initialize samplers: failed to parse grammar"}}
    assert "may be too old" in run(mock_server, lambda request: request.answer(error, 400)).detail


def test_a_server_that_sends_no_tokens_is_an_error_and_not_the_grammars_fault(mock_server):
    branch = run(mock_server, lambda request: request.stream({"stop": True}))
    assert branch.stop_reason is StopReason.ERROR


def test_silence_times_out(mock_server, monkeypatch):
    def stall(request):
        request.stream(token_event("o", 1))
        request.stay_silent()

    with contextlib.closing(ServerModel(mock_server.url)) as model:
        mock_server.routes["/completion"] = stall
        monkeypatch.setattr(connection, "TOKEN_SECONDS", 0.5)
        branch = generate(Runner(model), Request(None, "Hi"))
    assert branch.text == "o"
    assert "sent nothing for 0.5 seconds" in branch.detail


def test_cancelling_hangs_up_on_a_silent_server(mock_server):
    control = Control()

    def stall(request):
        control.cancel.set()
        request.stay_silent()

    with contextlib.closing(ServerModel(mock_server.url)) as model:
        mock_server.routes["/completion"] = stall
        branch = generate(Runner(model), Request(None, "Hi"), control=control)
        mock_server.hung_up.wait()
    assert branch.stop_reason is StopReason.CANCELLED


def test_tokens_that_come_without_candidates_are_weighed_afterwards(mock_server):
    def speculate(request):
        event = token_event("k", 1)
        drafted = {**event, "completion_probabilities": []}
        request.stream(event if "logit_bias" in request.body else drafted, {"stop": True})

    control = Control(on_step=lambda _: control.pause.set())
    [step] = run(mock_server, speculate, control).steps
    assert (step.text, step.candidates[0].token.text) == ("k", "k")
