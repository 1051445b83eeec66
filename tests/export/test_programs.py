"""Each export is executed, and must say what gbnf-lab says on the same engine."""

import json
import os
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
from gbnf_lab.generation.request import Activation, Mode, Request, Sampling
from gbnf_lab.models.protocol import Message
from tests import oracle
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
COMMON = {"chat": CHAT, "raw": RAW, "prefilled": PREFILLED}
SCRIPTED = {**COMMON, "special": SPECIAL, "stopped": STOPPED}
SERVED = {**SCRIPTED, "penalised": PENALISED, "lazy": LAZY, "token": BY_TOKEN}


def cases(requests):
    return pytest.mark.parametrize("setup", requests.values(), ids=requests)


def run_shell(script):
    environment = {**os.environ, "LLAMA_ARG_THREADS": "1"}
    done = subprocess.run(["sh"], input=script.encode(), capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    return done.stdout.decode(), done.stderr.decode(errors="replace")


def run_python(script, folder, capsys):
    """In this process, which has the imports loaded already."""
    (path := folder / "exported.py").write_text(script)
    runpy.run_path(str(path))
    return capsys.readouterr().out


@cases({**COMMON, "penalised": PENALISED})
def test_the_command_line(setup, runner, server_runner):
    program("llama-completion")
    printed, log = run_shell(export_program(Format.CLI, setup, runner, None))
    reply = printed.removesuffix("\n\n").removesuffix(" [end of text]\n")
    branch = generate(server_runner, setup)
    assert setup.prefill + reply == branch.text
    assert re.search(rf"prompt eval time .* {branch.prompt_tokens} tokens", log)


@cases(SERVED)
def test_the_curl_request_and_the_openai_script(setup, server_runner, server_url, tmp_path, capsys):
    program("curl")
    request, script = (
        export_program(format, setup, server_runner, server_url)
        for format in (Format.CURL, Format.OPENAI)
    )
    assert KEY not in request + script
    branch = generate(server_runner, setup)
    answer = json.loads(run_shell(request)[0])
    assert answer["timings"]["cache_n"] + answer["timings"]["prompt_n"] == branch.prompt_tokens
    message = answer["choices"][0]["message"] if "choices" in answer else answer
    assert setup.prefill + message["content"] == branch.text
    assert run_python(script, tmp_path, capsys) == branch.text + "\n"


@cases(SCRIPTED)
def test_the_llama_cpp_python_script(setup, runner, tmp_path, capsys, monkeypatch):
    # A script may replace this function, and later tests need the real one back.
    name = "llama_model_default_params"
    monkeypatch.setattr(llama_cpp.llama_cpp, name, getattr(llama_cpp.llama_cpp, name))
    script = export_program(Format.PYTHON, setup, runner, None)
    assert run_python(script, tmp_path, capsys) == generate(runner, setup).text + "\n"


def test_the_script_avoids_amx_where_gbnf_lab_does(runner, tmp_path, monkeypatch):
    monkeypatch.setattr(runner.model, "info", replace(runner.model.info, avoids_amx=True))
    script = export_program(Format.PYTHON, CHAT, runner, None)
    (file := tmp_path / "script.py").write_text(
        script + "assert not model.model_params.use_extra_bufts"
    )
    done = subprocess.run([sys.executable, file], capture_output=True, text=True, check=True)
    assert done.stdout


def test_plain_chat_is_exported_as_messages_and_the_grammar_as_it_was_written(runner):
    for format in (Format.PYTHON, Format.OPENAI):
        script = export_program(format, CHAT, runner, None)
        assert GRAMMAR in script
        assert '{"role": "system", "content": "Be brief."}' in script


def test_credentials_in_the_address_are_left_out(runner):
    for format in (Format.CURL, Format.OPENAI):
        script = export_program(format, CHAT, runner, "https://me:s3cret@box/v1?key=s3cret")
        assert "https://box/v1" in script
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
        (
            Format.OPENAI,
            replace(CHAT, prefill="<think>", activation=Activation(after_thinking=True)),
            "after_thinking",
        ),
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
