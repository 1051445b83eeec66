"""What only a whole process shows."""

import re
import shlex
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "gbnf_lab"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
ENDLESS = ["run", "--no-grammar", "--ignore-eos", "--max-tokens", "3000", "--prompt", "Count."]
README = re.findall(r"```sh\n(gbnf-lab .*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
JOBS = [
    pytest.param(job, id=job.split()[1], marks=[pytest.mark.engines] * (" tune " in job))
    for job in README
]


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "grammars/chess.gbnf"],
        ["match", "sentiment", "--text", " neutral"],
        ["sample", "sentiment"],
        ["test", "sentiment"],
    ],
)
def test_grammar_commands_load_neither_textual_nor_llama_cpp(arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    imports = subprocess.run(command, cwd=ROOT, check=True, text=True, **PIPES).stderr
    assert re.findall(r"\| +(textual|llama_cpp|gbnf_lab)$", imports, re.MULTILINE) == ["gbnf_lab"]


@pytest.mark.usefixtures("model_path")
def test_ctrl_c_ends_a_run_with_its_summary():
    # A shell's background job ignores the signal, and its children would too.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, *ENDLESS], preexec_fn=heed, **PIPES) as process:
        process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=30)[1]
    assert (process.returncode, b"cancelled" in errors) == (130, True)


@pytest.mark.usefixtures("model_path")
@pytest.mark.parametrize("arguments", [ENDLESS, ["sample", "arithmetic", "-n", "10000"]])
def test_a_closed_pipe_ends_a_command_quietly(arguments):
    with subprocess.Popen([*COMMAND, *arguments], **PIPES) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert not re.search(rb"Traceback|Error|Exception", process.stderr.read())


@pytest.mark.parametrize("job", JOBS)
def test_the_readmes_commands_work(lab, tmp_path, job):
    (tmp_path / "grammars").symlink_to(ROOT / "grammars")
    for line in job.splitlines():
        command, _, output = line.partition(" > ")
        result = lab(*shlex.split(command, comments=True)[1:])
        assert result.status == ("# fails" in line), line
        assert result.out or result.err
        if output:
            (tmp_path / output).write_text(result.out)


@pytest.mark.parametrize(("redirection", "status"), [(">/dev/full", 2), (">&-", 1), ("<&-", 1)])
def test_full_and_closed_streams_give_no_traceback(redirection, status):
    line = f"{shlex.join(COMMAND)} match sentiment {redirection}"
    done = subprocess.run(["sh", "-c", line], input=b"", check=False, **PIPES)
    assert (done.returncode, b"Traceback" in done.stderr) == (status, False)
