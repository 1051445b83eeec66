"""Exports as Python scripts."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import replace

from gbnf_lab.export.body import limit_fields, notes, prompt_fields, server_body
from gbnf_lab.export.job import Job
from gbnf_lab.generation.decoders.server_request import sampler_settings
from gbnf_lab.models.server.address import KEY_VARIABLE
from gbnf_lab.text import inert, quote

WIDTH = 88
INDENT = "    "
# The rest are llama-server's own, which the client only passes along.
_OPENAI_FIELDS = {
    "messages", "max_tokens", "stop", "temperature", "seed", "top_p",
    "frequency_penalty", "presence_penalty",
}  # fmt: skip
WITHOUT_AMX = """\
# This CPU has AMX, whose kernels crash if GCC 12 built them. Llama has no option to avoid them.
params = llama_cpp.llama_model_default_params()
params.use_extra_bufts = False
llama_cpp.llama_model_default_params = lambda: params

"""


class _Code(str):
    """An expression, to be written as it is."""


def llama_cpp_script(job: Job) -> str:
    job.require_no_triggers()
    if job.sampling.ignore_eos:
        raise job.cannot("It has no switch that bans end tokens. Turn ignore_eos off.")
    if job.adds_bos:
        job = replace(job, messages=[])  # Its chat interface would leave that token out.
    path = quote(str(job.model_path or ""))
    loading = {
        "model_path": _Code(
            f'os.environ.get("MODEL", {path})' if job.model_path else 'os.environ["MODEL"]'
        ),
        "n_ctx": job.context,
        "last_n_tokens_size": job.sampling.repeat_last_n,
        "verbose": False,
    }
    grammar = {"grammar": _Code("LlamaGrammar.from_string(GRAMMAR)")} if job.grammar else {}
    arguments = prompt_fields(job) | grammar | limit_fields(job) | sampler_settings(job.sampling)
    method = "create_chat_completion" if job.messages else "create_completion"
    text = '["message"]["content"]' if job.messages else '["text"]'
    names = "Llama", job.grammar and "LlamaGrammar", "llama_cpp" * job.avoids_amx
    caveat = "# Its penalties count only the reply; llama.cpp's programs count the prompt too.\n"
    return _script(
        job,
        "from llama_cpp import " + ", ".join(filter(None, names)),
        WITHOUT_AMX * job.avoids_amx + _call("model = Llama", loading),
        caveat * job.sampling.penalises + _call(f"response = model.{method}", arguments),
        f'response["choices"][0]{text}',
    )


def openai_script(job: Job, server: str) -> str:
    client = {
        "base_url": f"{server}/v1",
        "api_key": _Code(f'os.environ.get("{KEY_VARIABLE}") or "none"'),
    }
    body = server_body(job) | ({"grammar": _Code("GRAMMAR")} if job.grammar else {})
    imports = "from openai import OpenAI"
    if job.messages:
        standard = {name: value for name, value in body.items() if name in _OPENAI_FIELDS}
        extra = {name: value for name, value in body.items() if name not in standard}
        arguments = {"model": "default", **standard, "extra_body": extra}
        call, text = (
            _call("response = client.chat.completions.create", arguments),
            "message.content",
        )
    else:
        # The client's own method for this endpoint is deprecated, and warns on every call.
        imports += "\nfrom openai.types import Completion"
        arguments = {"path": "/completions", "cast_to": _Code("Completion"), "body": body}
        call, text = _call("response = client.post", arguments), "text"
    set_up = _call("client = OpenAI", client)
    return _script(job, imports, set_up, call, f"response.choices[0].{text}")


def _script(job: Job, imports: str, set_up: str, call: str, text: str) -> str:
    constants = [f"GRAMMAR = {_block(job.grammar)}"] if job.grammar else []
    if job.prefill:
        constants.append(f"PREFILL = {_literal(job.prefill)}")
        text = f"PREFILL + {text}"
    parts = ["import os", imports, *constants, set_up, f"{notes(job)}{call}\nprint({text})"]
    return "\n\n".join(parts) + "\n"


def _block(grammar: str) -> str:
    """A raw string, in which GBNF reads as it does in a file, wherever Python allows one."""
    fence = next((fence for fence in ('"""', "'''") if fence not in grammar), None)
    if fence and inert(grammar) == grammar:
        return f"r{fence}\n{grammar}{fence}"
    return _literal(grammar)


def _call(start: str, arguments: Mapping[str, object]) -> str:
    return _spread(f"{start}(", [f"{k}={_literal(v)}," for k, v in arguments.items()], ")")


def _literal(value: object) -> str:
    match value:
        case _Code():
            return value
        case str():
            lines = [quote(line) for line in re.findall(r".*\n|.+", value)]
            return _spread("(", lines, ")") if len(lines) > 1 else quote(value)
        case dict():
            return _collection("{", [f"{quote(k)}: {_literal(v)}" for k, v in value.items()], "}")
        case [int(), *_]:
            return _spread("[", textwrap.wrap(", ".join(map(str, value)), WIDTH - 8), "]")
        case list():
            return _collection("[", list(map(_literal, value)), "]")
    return repr(value)


def _collection(opener: str, items: list[str], closer: str) -> str:
    line = opener + ", ".join(items) + closer
    if "\n" not in line and len(line) < WIDTH - 20:
        return line
    return _spread(opener, [f"{item}," for item in items], closer)


def _spread(opener: str, lines: list[str], closer: str) -> str:
    return "\n".join([opener, textwrap.indent("\n".join(lines), INDENT), closer])
