"""Exports for a POSIX shell. Users' text goes in single quotes or a quoted here-document."""

import json
import shlex

from gbnf_lab.export.body import notes, server_body
from gbnf_lab.export.job import Job
from gbnf_lab.generation.decoders.server_request import SAMPLERS, sampler_settings
from gbnf_lab.models.server.address import KEY_VARIABLE

MAX_ARGUMENT_BYTES = 128 * 1024 - 1  # Linux's limit.
_FLAGS = {"temperature": "temp"}


def command_line(job: Job) -> str:
    job.require_no_triggers()
    if job.stops:
        raise job.cannot(
            "It has no stop strings: its reverse prompts also fire on the prompt, and stay in the "
            "text. Remove them, or export in another format."
        )
    if not isinstance(job.prompt, str):
        raise job.cannot(
            "It reads the prompt as text, where part of this one would become other tokens, such "
            "as special ones. Export in another format."
        )
    if "\0" in job.prompt or len(job.prompt.encode()) > MAX_ARGUMENT_BYTES:
        raise job.cannot("A command line cannot hold a NUL, or a prompt of over 128 KB.")
    sampling = job.sampling
    model = shlex.quote(str(job.model_path)) if job.model_path else '"${MODEL:?a GGUF file}"'
    settings = [
        f"--{_FLAGS.get(name, name).replace('_', '-')} {value}"
        for name, value in sampler_settings(sampling).items()
    ]
    lines = [
        f"llama-completion --model {model} --ctx-size {job.context}",
        "--no-conversation --no-display-prompt --no-escape",
        f"--predict {sampling.max_tokens} {'--ignore-eos ' * sampling.ignore_eos}"
        f"--samplers {shlex.quote(';'.join(SAMPLERS))}",
        " ".join(settings[:5]),
        f"{' '.join(settings[5:])} --repeat-last-n {sampling.repeat_last_n}",
        f"--prompt {shlex.quote(job.prompt)}",
    ]
    if job.grammar:
        lines.append(f"--grammar-file /dev/stdin {_here_document('GBNF', job.grammar)}")
    return _script(job, lines)


def curl_request(job: Job, server: str) -> str:
    url = server + ("/v1/chat/completions" if job.messages else "/completion")
    fields = (f'  "{name}": {_json(value)}' for name, value in server_body(job).items())
    body = "{\n" + ",\n".join(fields) + "\n}\n"
    lines = [
        f"curl --silent --show-error --fail-with-body --globoff {shlex.quote(url)}",
        "--header 'Content-Type: application/json'",
        f'--header "Authorization: Bearer ${{{KEY_VARIABLE}:-none}}"',
        f"--data-binary @- {_here_document('JSON', body)}",
    ]
    return _script(job, lines)


def _json(value: object) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n    " + ",\n    ".join(map(_json, value)) + "\n  ]"
    return json.dumps(value, ensure_ascii=False)


def _here_document(marker: str, text: str) -> str:
    while marker in text:
        marker += "_"
    return f"<<'{marker}'\n{text}{marker}"


def _script(job: Job, lines: list[str]) -> str:
    return notes(job) + " \\\n  ".join(lines) + "\n"
