"""Exports as Python scripts."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

from gbnf_lab.export.body import server_body
from gbnf_lab.export.prompt import Stretch
from gbnf_lab.export.recipe import ScriptRecipe
from gbnf_lab.models.server.address import KEY_VARIABLE
from gbnf_lab.text import inert, quote

WIDTH = 88
INDENT = "    "
# llama-cpp-python's samplers in its fixed order, each with the settings that turn it off.
_PYTHON_SAMPLERS: dict[str, dict[str, float]] = {
    "penalties": {"repeat_penalty": 1.0, "frequency_penalty": 0.0, "presence_penalty": 0.0},
    "top_k": {"top_k": 0},
    "typ_p": {"typical_p": 1.0},
    "top_p": {"top_p": 1.0},
    "min_p": {"min_p": 0.0},
    "temperature": {"temperature": 1.0},
}
_STRIPS = {(True, True): ".strip()", (True, False): ".lstrip()", (False, True): ".rstrip()"}
WITHOUT_AMX = """\
# This CPU has AMX, whose kernels crash if GCC 12 built them. Llama has no option to avoid them.
params = llama_cpp.llama_model_default_params()
params.use_extra_bufts = False
llama_cpp.llama_model_default_params = lambda: params

"""
_LOCAL_TOKENS = """
def tokens(text, special=False, first=False):
    return model.tokenize(text.encode(), add_bos=first, special=special)
"""
_SERVER_TOKENS = """
def tokens(text, special=False, first=False):
    body = {"content": text, "parse_special": special, "add_special": first}
    return client.post("/tokenize", cast_to=object, body=body)["tokens"]
"""


class _Code(str):
    """An expression, to be written as it is."""


def llama_cpp_script(recipe: ScriptRecipe) -> str:
    recipe.require_no_triggers()
    model, sampling = recipe.model.info, recipe.request.sampling
    path = quote(str(model.path or ""))
    loading = {
        "model_path": _Code(
            f'os.environ.get("MODEL", {path})' if model.path else 'os.environ["MODEL"]'
        ),
        "n_ctx": model.context,
        "last_n_tokens_size": sampling.repeat_last_n,
        "verbose": False,
    }
    arguments: dict[str, object] = {"prompt": _Code("prompt"), "max_tokens": sampling.max_tokens}
    arguments |= {"grammar": _Code("LlamaGrammar.from_string(GRAMMAR)")} if recipe.grammar else {}
    arguments |= {"stop": recipe.stops} if recipe.stops else {}
    names = "Llama", recipe.grammar and "LlamaGrammar", "llama_cpp" * model.avoids_amx
    caveat = "# Its penalties count only the reply; llama.cpp's programs count the prompt too.\n"
    call = _call("response = model.create_completion", arguments | _python_sampling(recipe))
    return _script(
        recipe,
        "from llama_cpp import " + ", ".join(filter(None, names)),
        f"{WITHOUT_AMX * model.avoids_amx}{_call('model = Llama', loading)}\n\n{_LOCAL_TOKENS}",
        caveat * sampling.penalises + call,
        'response["choices"][0]["text"]',
    )


def openai_script(recipe: ScriptRecipe, server: str) -> str:
    client = {"base_url": server, "api_key": _Code(f'os.environ.get("{KEY_VARIABLE}") or "none"')}
    body = {"prompt": _Code("prompt"), **server_body(recipe)}
    body |= {"grammar": _Code("GRAMMAR")} if recipe.grammar else {}
    # The client's own method for this endpoint is deprecated, and warns on every call.
    arguments = {"path": "/v1/completions", "cast_to": _Code("Completion"), "body": body}
    return _script(
        recipe,
        "from openai import OpenAI\nfrom openai.types import Completion",
        f"{_call('client = OpenAI', client)}\n\n{_SERVER_TOKENS}",
        "# The chat endpoint parses the reply, and with many templates loses it.\n"
        + _call("response = client.post", arguments),
        "response.choices[0].text",
    )


def _python_sampling(recipe: ScriptRecipe) -> dict[str, object]:
    sampling, settings = recipe.request.sampling, recipe.settings
    advice = "Export for llama-server: curl or openai."
    if sampling.ignore_eos:
        raise recipe.cannot("It has no switch that bans end tokens. Turn ignore_eos off.")
    lacking = [name for name in settings["samplers"] if name not in _PYTHON_SAMPLERS]
    lacking += ["dynatemp_range"] if settings.get("dynatemp_range") else []
    lacking += ["min_keep"] if settings.get("min_keep", 0) > 1 else []
    if lacking:
        raise recipe.cannot(f"It has no {' or '.join(lacking)}. {advice}")
    if settings["samplers"] != [name for name in _PYTHON_SAMPLERS if name in settings["samplers"]]:
        raise recipe.cannot(f"It cannot reorder its samplers. {advice}")
    if sampling.mirostat and sampling.temperature not in (0, 1):
        raise recipe.cannot(f"Its Mirostat takes no temperature. {advice}")
    arguments: dict[str, Any] = {
        name: settings.get(name, off)
        for defaults in _PYTHON_SAMPLERS.values()
        for name, off in defaults.items()
    }
    if sampling.mirostat:
        arguments["mirostat_mode"] = sampling.mirostat
        arguments |= {name: settings[name] for name in ("mirostat_tau", "mirostat_eta")}
    if biases := settings["logit_bias"]:
        banned = _Code('float("-inf")')
        arguments["logit_bias"] = {t: banned if bias is False else bias for t, bias in biases}
    return arguments | {"seed": sampling.seed}


def _script(recipe: ScriptRecipe, imports: str, set_up: str, call: str, text: str) -> str:
    constants = [f"GRAMMAR = {_block(recipe.grammar)}"] if recipe.grammar else []
    if prefill := recipe.request.prefill:
        constants.append(f"PREFILL = {_literal(prefill)}")
        text = f"PREFILL + {text}"
    parts = [f"{recipe.header}import os\nimport sys", imports, *constants, _arguments(recipe)]
    return "\n\n".join([*parts, set_up, _prompt(recipe), f"{call}\nprint({text})"]) + "\n"


def _arguments(recipe: ScriptRecipe) -> str:
    defaults = [argument.default for argument in recipe.prompt.arguments]
    return (
        f"values = sys.argv[1:] or {_literal(defaults)}\n"
        f"if len(values) != {len(defaults)}:\n{INDENT}sys.exit({quote(recipe.usage)})"
    )


def _prompt(recipe: ScriptRecipe) -> str:
    def written(piece: str | int) -> str:
        if isinstance(piece, str):
            return "\n".join(_quoted_lines(piece))
        argument = recipe.prompt.arguments[piece]
        return f"values[{piece}]{_STRIPS.get((argument.trims_start, argument.trims_end), '')}"

    def tokens(stretch: Stretch, is_first: bool) -> str:
        text = "\n+ ".join(map(written, stretch.pieces))
        arguments = [text, *["special=True"] * stretch.special, *["first=True"] * is_first]
        return _collection("*tokens(", arguments, "),")

    lines = [tokens(stretch, not index) for index, stretch in enumerate(recipe.prompt.stretches)]
    return _spread("prompt = [", lines, "]")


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
            lines = _quoted_lines(value)
            return _spread("(", lines, ")") if len(lines) > 1 else lines[0]
        case dict():
            return _collection(
                "{", [f"{_literal(k)}: {_literal(v)}" for k, v in value.items()], "}"
            )
        case list():
            return _collection("[", list(map(_literal, value)), "]")
    return repr(value)


def _quoted_lines(text: str) -> list[str]:
    return [quote(line) for line in re.findall(r".*\n|.+", text) or [""]]


def _collection(opener: str, items: list[str], closer: str) -> str:
    line = opener + ", ".join(items) + closer
    if "\n" not in line and len(line) < WIDTH - 20:
        return line
    return _spread(opener, [f"{item}," for item in items], closer)


def _spread(opener: str, lines: list[str], closer: str) -> str:
    return "\n".join([opener, textwrap.indent("\n".join(lines), INDENT), closer])
