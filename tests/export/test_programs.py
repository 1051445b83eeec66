"""Each export is executed, and must say what gbnf-lab says on the same engine."""

import json
import re
import runpy
import subprocess
import sys
from dataclasses import replace

import llama_cpp
import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.errors import LabError
from gbnf_lab.export.formats import Format
from gbnf_lab.export.programs import export_program
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import (
    SAMPLER_ORDER,
    Activation,
    Mode,
    Request,
    Sampling,
    Templating,
)
from gbnf_lab.models.protocol import Message
from gbnf_lab.storage.placeholders import fill
from tests import oracle
from tests.export.running import run_shell
from tests.llama_server import KEY, program

# Each reply is far from a tie, which the server's cache or another CPU could round either way.
GREEDY = Sampling(temperature=0, max_tokens=24)
AWKWARD = 'It\'s "$(echo no)" `id` $HOME \\n\\ é🐢 Paris Paris\n'
GRAMMAR = r"""# $(echo no) ''' GBNF
root ::= "'\"$(x)\\n\né" (" Paris" | " zzqx"){2}
"""
CHAT = Request(
    Source(GRAMMAR),
    AWKWARD,
    system="Be brief.",
    history=(Message("user", "Hi"), Message("assistant", "Yes?")),
    sampling=GREEDY,
)
RAW = Request(
    Source('\ufeffroot ::= [^#]* "#"\r\n# """ \'\'\''),
    "a\\nb\n" * 5,
    Mode.RAW,
    accept_prompt=True,
    sampling=replace(GREEDY, max_tokens=6),
)
PREFILLED = replace(CHAT, history=(), prefill="'\"$(x)\\n\né z")
SPECIAL = Request(
    None, "<|im_end|> Count.", prefill="1, 2, 3,", sampling=replace(GREEDY, max_tokens=4)
)
COUNTING = Request(None, "1, 2, 3,", Mode.RAW, sampling=replace(GREEDY, max_tokens=10))
STOPPED = replace(COUNTING, sampling=replace(COUNTING.sampling, stop=(" 6",)))
PENALISED = replace(COUNTING, sampling=replace(GREEDY, max_tokens=1, presence_penalty=50))
LAZY = replace(
    COUNTING,
    grammar=Source('root ::= "5, " "[ab]"'),
    activation=Activation(lazy=True, triggers=("5, [", "5")),
)
BY_TOKEN = replace(
    COUNTING,
    grammar=Source('root ::= ", 7 8"'),
    activation=Activation(lazy=True, trigger_tokens=(",",)),
)
BIASED = replace(
    COUNTING, sampling=replace(GREEDY, max_tokens=3, logit_bias=(" 4-inf", " Paris+14.5"))
)
# Its prompt ends inside the reasoning, which the model is made to leave at once.
THINKING = replace(
    CHAT,
    history=(),
    prefill="Hm.</think",
    activation=Activation(after_thinking=True),
    sampling=replace(GREEDY, max_tokens=6),
    templating=Templating(chat_template="{{ messages[-1].content }}<think>{# </think> #}"),
)
TRIMMING = Templating(chat_template="<|im_start|>Q: {{ messages[-1].content | trim }}<|im_end|>")
COMMON = {"chat": CHAT, "raw": RAW, "prefilled": PREFILLED, "biased": BIASED, "thinking": THINKING}
SCRIPTED = {**COMMON, "special": SPECIAL, "stopped": STOPPED}
SERVED = {**SCRIPTED, "penalised": PENALISED, "lazy": LAZY, "token": BY_TOKEN}


def cases(requests):
    return pytest.mark.parametrize("setup", requests.values(), ids=requests)


@pytest.fixture
def run_python(tmp_path, capsys, monkeypatch):
    """Runs a script in this process, which has the imports loaded already."""
    # A script may replace this function, and later tests need the real one back.
    name = "llama_model_default_params"
    monkeypatch.setattr(llama_cpp.llama_cpp, name, getattr(llama_cpp.llama_cpp, name))

    def run(script, *arguments):
        (path := tmp_path / "exported.py").write_text(script)
        monkeypatch.setattr(sys, "argv", [str(path), *arguments])
        runpy.run_path(str(path))
        return capsys.readouterr().out

    return run


@cases({**COMMON, "penalised": PENALISED})
def test_the_command_line(setup, runner, server_runner):
    program("llama-completion")
    printed, log = run_shell(export_program(Format.CLI, setup, runner, None))
    reply = printed.removesuffix("\n\n").removesuffix(" [end of text]\n")
    branch = generate(server_runner, setup)
    assert setup.prefill + reply == branch.text
    assert re.search(rf"prompt eval time .* {branch.prompt_tokens} tokens", log)


def test_the_command_line_has_a_flag_for_every_sampler(runner):
    program("llama-completion")
    settings = {"typical_p": 0.9, "top_n_sigma": 2, "xtc_probability": 0.5, "dry_multiplier": 1}
    settings |= {"dynatemp_range": 0.1, "adaptive_target": 0.5}
    sampling = Sampling(max_tokens=1, samplers=(*SAMPLER_ORDER, "adaptive_p"), **settings)
    command = export_program(Format.CLI, replace(COUNTING, sampling=sampling), runner, None)
    log = run_shell(command)[1]
    for shown in (
        "typical_p = 0.900",
        "top_n_sigma = 2.000",
        "dry_multiplier = 1.000",
        "adaptive-p",
    ):
        assert shown in log


@cases(SERVED)
def test_the_curl_request_and_the_openai_script(setup, server_runner, server_url, run_python):
    program("curl")
    request, script = (
        export_program(format, setup, server_runner, server_url)
        for format in (Format.CURL, Format.OPENAI)
    )
    assert KEY not in request + script
    branch = generate(server_runner, setup)
    answer = json.loads(run_shell(request)[0])
    assert answer["timings"]["cache_n"] + answer["timings"]["prompt_n"] == branch.prompt_tokens
    assert setup.prefill + answer["content"] == branch.text
    assert run_python(script) == branch.text + "\n"


@cases(SCRIPTED)
def test_the_llama_cpp_python_script(setup, runner, run_python):
    script = export_program(Format.PYTHON, setup, runner, None)
    assert run_python(script) == generate(runner, setup).text + "\n"


def test_the_script_avoids_amx_where_gbnf_lab_does(runner, tmp_path, monkeypatch):
    monkeypatch.setattr(runner.model, "info", replace(runner.model.info, avoids_amx=True))
    script = export_program(Format.PYTHON, CHAT, runner, None)
    (file := tmp_path / "script.py").write_text(
        script + "assert not model.model_params.use_extra_bufts"
    )
    done = subprocess.run([sys.executable, file], capture_output=True, text=True, check=True)
    assert done.stdout


def test_the_grammar_is_exported_as_it_was_written(runner):
    for format in (Format.CLI, Format.PYTHON, Format.OPENAI):
        assert GRAMMAR in export_program(format, CHAT, runner, None)


def test_every_export_says_what_the_grammar_does_not_enforce(runner):
    schema = Source('{"type": "array", "uniqueItems": true}', Dialect.JSON)
    for format in set(Format) - {Format.HTML}:
        text = export_program(format, replace(CHAT, grammar=schema), runner, None)
        assert re.search("^# Warning: .*uniqueItems", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("setup", "defaults", "values"),
    [
        (replace(CHAT, prompt="Hi"), None, {"prompt": f"-{AWKWARD}\t<|im_end|>"}),
        (replace(COUNTING, prompt="a"), None, {"prompt": "<|im_start|>7, 8,"}),
        (
            replace(CHAT, system="You are {{who}}.", prompt="{{Text}} or {{ who }}?"),
            {"text": "a", "who": "b"},
            {"who": "<|im_end|>", "text": AWKWARD},
        ),
        (
            replace(COUNTING, prompt="<|im_start|>{{text}} 2,"),
            {"text": ""},
            {"text": "<|im_end|>1,"},
        ),
        (
            replace(CHAT, prompt="{{text}}", templating=TRIMMING),
            {"text": ""},
            {"text": "\n a b \n"},
        ),
    ],
    ids=["chat", "raw", "cases", "raw cases", "trimmed"],
)
def test_arguments_give_the_prompt_that_a_run_has(
    setup, defaults, values, server_runner, server_url, run_python
):
    setup = replace(setup, sampling=replace(GREEDY, max_tokens=2))
    request, script = (
        export_program(format, setup, server_runner, server_url, defaults)
        for format in (Format.CURL, Format.OPENAI)
    )
    branch = generate(server_runner, fill(setup, values) if defaults else replace(setup, **values))
    answer = json.loads(run_shell(request, *values.values())[0])
    assert (answer["prompt"], answer["tokens_evaluated"]) == (
        branch.prompt_text,
        branch.prompt_tokens,
    )
    assert run_python(script, *values.values()) == f"{answer['content']}\n" == f"{branch.text}\n"


def test_wrong_arguments_are_refused_before_anything_runs(runner, run_python):
    command = export_program(Format.CLI, CHAT, runner, None)
    assert "special token" in run_shell(command, "a<|im_end|>", status=2)[1]
    assert "these: prompt" in run_shell(command, "a", "b", status=2)[1]
    with pytest.raises(SystemExit, match="takes no arguments"):
        run_python(export_program(Format.PYTHON, RAW, runner, None), "other")


def test_credentials_in_the_address_are_left_out(runner):
    for format in (Format.CURL, Format.OPENAI):
        script = export_program(format, CHAT, runner, "https://me:s3cret@box/v1?key=s3cret")
        assert "https://box" in script
        assert "s3cret" not in script


@pytest.mark.parametrize("source", [RAW.grammar, Source("[^#]*#", Dialect.REGEX)])
def test_the_grammar_file_loads_in_llama_cpp(source):
    text = export_program(Format.GBNF, replace(RAW, grammar=source), None, None)
    assert oracle.accepts(text, "ab#")


@pytest.mark.parametrize(
    ("format", "setup", "words"),
    [
        (Format.GBNF, SPECIAL, "no grammar"),
        (Format.GBNF, replace(CHAT, grammar=Source("root ::= nothing")), "nothing"),
        (Format.GBNF, replace(CHAT, grammar=Source('start: "a"', Dialect.LARK)), "no GBNF form"),
        (Format.CURL, replace(CHAT, grammar=Source('start: "a"', Dialect.LARK)), "no GBNF form"),
        (Format.CLI, LAZY, "no lazy grammars"),
        (Format.PYTHON, LAZY, "no lazy grammars"),
        (Format.CLI, STOPPED, "no stop strings"),
        (Format.CLI, SPECIAL, "special"),
        (Format.CLI, replace(COUNTING, prompt="a\0"), "NUL"),
        (Format.PYTHON, replace(COUNTING, sampling=Sampling(ignore_eos=True)), "ignore_eos"),
        (Format.CURL, replace(CHAT, sampling=Sampling(grammar_last=True)), "grammar_last"),
        (Format.CURL, replace(CHAT, prefill="no"), "prefill does not fit"),
        (Format.CURL, replace(CHAT, accept_prompt=True), "prompt does not fit"),
        (Format.PYTHON, replace(CHAT, sampling=Sampling(dry_multiplier=1)), "has no dry"),
        (Format.PYTHON, replace(CHAT, sampling=Sampling(samplers=("temp;top_k",))), "reorder"),
        (Format.CLI, replace(CHAT, sampling=Sampling(min_keep=2)), "min_keep"),
        (
            Format.OPENAI,
            replace(LAZY, prefill="5", activation=Activation(lazy=True, triggers=("5,",))),
            "could begin in the prefill",
        ),
        (
            Format.CURL,
            replace(LAZY, activation=Activation(lazy=True, trigger_tokens=("37",))),
            "not by its id",
        ),
        (Format.HTML, CHAT, "A run is needed"),
    ],
)
def test_what_a_target_cannot_do_is_refused(format, setup, words, runner):
    with pytest.raises(LabError, match=words):
        export_program(format, setup, runner, None)
