"""Each of llama.cpp's chat templates on the vendored server: prompts, reasoning and exports.

The weights are random, so the grammar or the prefill spells out every reply.
"""

import contextlib
import json
import runpy
import sys
from dataclasses import replace

import httpx
import pytest

from gbnf_lab.constraints.dialects import Source
from gbnf_lab.export.formats import Format
from gbnf_lab.export.programs import export_program
from gbnf_lab.generation.activation.answer import reply_parts
from gbnf_lab.generation.activation.preamble import OpenReasoning
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Activation, Request, Sampling
from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.local.model import LlamaModel
from gbnf_lab.models.protocol import ModelOptions
from gbnf_lab.models.server.model import ServerModel
from gbnf_lab.text import quote
from tests.chats import CHATS, our_prompt
from tests.export.running import run_shell
from tests.models.tiny import write_model
from tests.servers import TEMPLATES, running_server

pytestmark = pytest.mark.engines

CONTEXT = 8192
# Those for speech are no chat templates, and the server does not start with them.
FILES = [path for path in sorted(TEMPLATES.glob("*.jinja")) if not path.stem.endswith("-tts")]
# The server has the same marks for these, but its parser leaves them in the content.
UNPARSED = ("LFM2-8B-A1B", "LFM2.5-Instruct", "llama-cpp-rwkv-world")
ANSWER = '{"a":1}'
REQUEST = Request(Source(f"root ::= {quote(ANSWER)}"), "Hi", sampling=Sampling(0, max_tokens=80))
AFTER_THINKING = replace(REQUEST, activation=Activation(after_thinking=True))


@pytest.fixture(scope="module")
def tiny_path(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("tiny") / "tiny.gguf", "llama")


@pytest.fixture(scope="module")
def local(tiny_path):
    with contextlib.closing(LlamaModel(tiny_path, ModelOptions(threads=1))) as model:
        yield model


@pytest.fixture(scope="module", params=FILES, ids=lambda path: path.stem)
def template(request):
    return request.param


@pytest.fixture(scope="module")
def url(template, tiny_path):
    options = "--chat-template-file", template, "--no-warmup"
    longer = "--override-kv", f"llama.context_length=int:{CONTEXT}"
    with running_server("vendored", tiny_path, *options, *longer, context=CONTEXT) as address:
        yield address


@pytest.fixture(scope="module")
def remote(url):
    with contextlib.closing(ServerModel(url)) as model:
        yield Runner(model)


def thought_of(runner):
    """A whole reasoning block in the template's marks, or "" if none can follow the prompt."""
    run = runner.prepare(AFTER_THINKING, Control())
    state, marks = run.start.state, run.unstarted.reasoning
    if isinstance(state.pending, OpenReasoning):
        return f"\nHm.\n{marks.closer}"
    can_open = any(route.thinks for route in getattr(state.cursor, "routes", ()))
    return f"{marks.opener}\nHm.\n{marks.closer}" if can_open else ""


def test_all_of_the_templates_are_there():
    assert len(FILES) == 78


def test_prompts_are_the_servers(template, url, local):
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        answers = {name: client.post("/apply-template", json=chat) for name, chat in CHATS.items()}
    theirs = {name: one.json()["prompt"] for name, one in answers.items() if one.is_success}
    assert "alone" in theirs
    source = template.read_text()
    assert {name: our_prompt(local, CHATS[name], source).text for name in theirs} == theirs


@pytest.mark.parametrize("setup", [REQUEST, AFTER_THINKING], ids=["at once", "after thinking"])
def test_the_exports_return_the_reply(setup, remote, url, tmp_path, capsys, monkeypatch):
    # Random weights would never close their reasoning, so the prefill all but does.
    thought = thought_of(remote) if setup is AFTER_THINKING else ""
    setup = replace(setup, prefill=thought[:-1])
    if thought:
        setup = replace(setup, sampling=replace(setup.sampling, logit_bias=(f"{thought[-1]}+99",)))
    curl, script = (export_program(to, setup, remote, url) for to in (Format.CURL, Format.OPENAI))
    (path := tmp_path / "script.py").write_text(script)
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path))
    reply = setup.prefill + json.loads(run_shell(curl)[0])["content"]
    assert capsys.readouterr().out == f"{reply}\n"
    assert reply.startswith(thought)
    assert reply.endswith(ANSWER)


def test_the_server_takes_the_same_text_for_reasoning(template, remote, url):
    thought = thought_of(remote)
    branch = generate(remote, replace(AFTER_THINKING, prefill=thought))
    assert (reply_parts(branch), branch.complete) == (("Hm." if thought else "", ANSWER), True)
    if thought and template.stem not in UNPARSED:
        body = {"messages": CHATS["alone"]["messages"], "grammar": f"root ::= {quote(branch.text)}"}
        answer = httpx.post(f"{url}/v1/chat/completions", json=body, timeout=60, trust_env=False)
        assert answer.json()["choices"][0]["message"]["reasoning_content"].strip().endswith("Hm.")
