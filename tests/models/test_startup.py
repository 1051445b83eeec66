"""A server's start-up options play no part in a run, apart from those for its chat template."""

import contextlib
import json

import pytest

from gbnf_lab.errors import LabError
from gbnf_lab.export.formats import Format
from gbnf_lab.export.programs import export_program
from gbnf_lab.generation.control import Plan
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Templating
from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.protocol import Reasoning
from gbnf_lab.models.server.model import ServerModel
from tests.export.running import run_shell
from tests.requests import ask
from tests.servers import TEMPLATES, running_server

pytestmark = pytest.mark.engines

OPTIONS = (
    *("--grammar", 'root ::= "zzz"', "--logit-bias", "100+99", "--reverse-prompt", "5"),
    *("--samplers", "dry;xtc", "--dry-multiplier", 9, "--mirostat", 2, "--repeat-penalty", 9),
    *("--chat-template-file", TEMPLATES / "Qwen-Qwen3-0.6B.jinja", "--reasoning", "off"),
)
COUNTING = {"prompt": "1, 2, 3,", "raw": True, "max_tokens": 6}
UNTHINKING = "<think>\n\n</think>\n\n"


@pytest.fixture(scope="module", params=["vendored", "b9222"])
def url(request, model_path):
    with running_server(request.param, model_path, *OPTIONS, "--no-warmup", context=256) as address:
        yield address


@pytest.fixture(scope="module")
def remote(url):
    with contextlib.closing(ServerModel(url)) as model:
        yield Runner(model)


def exported_reply(request, remote, url):
    return json.loads(run_shell(export_program(Format.CURL, request, remote, url))[0])["content"]


def test_the_end_tokens_are_found(remote, model):
    assert remote.model.tokenizer.ends == model.tokenizer.ends


@pytest.mark.parametrize("grammar", [None, 'root ::= (" " [0-9] ","){2}'])
def test_runs_and_exports_override_them(grammar, remote, url):
    request = ask(grammar, **COUNTING)
    assert generate(remote, request).text == exported_reply(request, remote, url) == " 4, 5,"


def test_its_own_sampling_defaults_are_named(remote):
    notice = generate(remote, ask('root ::= "a"')).notice
    assert notice.endswith("are repeat_penalty 9 (here 1), mirostat 2 (here 0).")


def test_forced_text_is_weighed(remote):
    branch = generate(remote, ask(None, **COUNTING), Plan(forced=" 4"))
    assert branch.steps[1].chosen.probability > 0.5


@pytest.mark.parametrize(
    "settings",
    [
        {"logit_bias": (" 4-inf", "zzz+2")},
        {"dry_multiplier": 20, "dry_allowed_length": 0, "dry_sequence_breakers": ()},
        {"xtc_probability": 1, "xtc_threshold": 0, "top_k": 2, "top_p": 1, "min_p": 0},
    ],
    ids=["bias", "dry", "xtc"],
)
def test_a_sampler_does_what_it_does_locally(settings, remote, url, runner):
    request = ask(None, **COUNTING | {"max_tokens": 2}, **settings)
    text = generate(runner, request).text
    assert generate(remote, request).text == exported_reply(request, remote, url) == text != " 4"


def test_what_cannot_be_overridden_is_named(remote):
    with pytest.raises(LabError, match="started with --grammar"):
        generate(remote, ask(None, ignore_eos=True))


def test_its_own_setting_for_reasoning_holds_unless_one_is_given(remote):
    assert remote.prompt(ask(None)).text.endswith(UNTHINKING)
    asked = ask(None, templating=Templating(Reasoning.ON))
    assert remote.prompt(asked).text.endswith("assistant\n")


@pytest.mark.parametrize("prefill", ["<think>", ""])
def test_an_exported_trigger_does_not_fire_inside_reasoning(prefill, remote, url):
    """Once where the prompt opens the reasoning, and once where the model does."""
    repeated = "<think>\nab ab\n</think>\n"
    request = ask(
        'root ::= "ab!"',
        templating=Templating(chat_template="{{ messages[0].content }}{# </think> #}"),
        prompt=repeated * 4,
        prefill=prefill,
        lazy=True,
        triggers=("ab",),
        max_tokens=9,
    )
    text = generate(remote, request).text
    assert text == prefill + exported_reply(request, remote, url)
    assert text.startswith("<think>\nab ab")
