"""Exports for a POSIX shell. Users' text goes in single quotes or a quoted here-document."""

import json
import shlex
from collections.abc import Callable, Iterable

from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.export.body import server_body
from gbnf_lab.export.prompt import Stretch
from gbnf_lab.export.recipe import ScriptRecipe
from gbnf_lab.models.server.address import KEY_VARIABLE

MAX_ARGUMENT_BYTES = 128 * 1024 - 1  # Linux's limit.
MAX_PATTERNS = 24
FLAGS_A_LINE = 4
_FLAGS = {
    "temperature": "temp",
    "typical_p": "typical",
    "top_n_sigma": "top-nsigma",
    "dynatemp_exponent": "dynatemp-exp",
    "mirostat_tau": "mirostat-ent",
    "mirostat_eta": "mirostat-lr",
}
_AS_JSON = r"""# Its argument as the inside of a JSON string.
json() {
  printf %s "$1" | od -An -v -tu1 | LC_ALL=C awk '{
    for (i = 1; i <= NF; i++) printf ($i < 32 || $i == 34 || $i == 92 ? "\\u%04x" : "%c"), $i + 0
  }'
}
"""
_AS_TOKENS = """# The token ids of such a string, in which nothing counts as a special token.
tokens() {
  printf '{"content": "%s", "parse_special": false}' "$1" | post /tokenize |
    sed -n 's/^{"tokens":\\[\\(.*\\)\\]}$/\\1/p'
}
"""


def command_line(recipe: ScriptRecipe) -> str:
    recipe.require_no_triggers()
    if recipe.stops:
        raise recipe.cannot(
            "It has no stop strings: its reverse prompts also fire on the prompt, and stay in the "
            "text. Remove them, or export in another format."
        )
    model, sampling = recipe.model.info, recipe.request.sampling
    path = shlex.quote(str(model.path)) if model.path else '"${MODEL:?a GGUF file}"'
    flags = list(_sampling_flags(recipe))
    lines = [
        f"llama-completion --model {path} --ctx-size {model.context}",
        f"--no-conversation --no-display-prompt --no-escape --predict {sampling.max_tokens}",
        *(" ".join(flags[at : at + FLAGS_A_LINE]) for at in range(0, len(flags), FLAGS_A_LINE)),
        f"--prompt {_prompt_word(recipe)}",
    ]
    if recipe.grammar:
        lines.append(f"--grammar-file /dev/stdin {_here_document('GBNF', recipe.grammar)}")
    command = " \\\n  ".join(lines) + "\n"
    return _script(recipe, _special_token_guard(recipe), command)


def curl_request(recipe: ScriptRecipe, server: str) -> str:
    post = (
        "post() {\n  curl --silent --show-error --fail-with-body --globoff"
        f' {shlex.quote(server)}"$1"'
        " \\\n    --header 'Content-Type: application/json' \\\n"
        f'    --header "Authorization: Bearer ${{{KEY_VARIABLE}:-none}}" --data-binary @-\n}}\n'
    )
    items, tokenizing = [], ""
    for index, stretch in enumerate(recipe.prompt.stretches):
        text = _word(stretch, lambda text: _json(text)[1:-1], '"$(json "$value{}")"')
        if stretch.special:
            items.append(f'\\"{text}\\"')
        else:
            tokenizing += f"ids{index}=$(tokens {text})\n"
            tokenizing += f': "${{ids{index}:?the server gave no tokens}}"\n'
            items.append(f'"$ids{index}"')
    # The server takes a list that holds only texts for several prompts.
    shape = "%s" if len(items) == 1 else f"[{', '.join(['%s'] * len(items))}]"
    words = "".join(f" \\\n    {item}" for item in items)
    fields = (f'  "{name}": {_json(value)}' for name, value in server_body(recipe).items())
    rest = _here_document("JSON", ",\n".join(fields) + "\n}\n")
    request = (
        f"{{\n  printf '{{\"prompt\": {shape},\\n'{words}\n  cat {rest}\n}} | post /completion\n"
    )
    helpers = [post, _AS_JSON * bool(recipe.prompt.arguments), _AS_TOKENS * bool(tokenizing)]
    return _script(recipe, *helpers, tokenizing + request)


def _sampling_flags(recipe: ScriptRecipe) -> Iterable[str]:
    settings = dict(recipe.settings)
    if settings.pop("min_keep", 0) > 1:
        raise recipe.cannot("It has no min_keep. Export for llama-server: curl or openai.")
    yield f"--samplers {shlex.quote(';'.join(settings.pop('samplers')))}"
    if settings.pop("ignore_eos"):
        yield "--ignore-eos"
    for token, bias in settings.pop("logit_bias"):
        yield f"--logit-bias {token}{'-inf' if bias is False else format(bias, '+')}"
    for breaker in settings.pop("dry_sequence_breakers", ()):
        yield f"--dry-sequence-breaker {shlex.quote(breaker)}"
    for name, value in settings.items():
        yield f"--{_FLAGS.get(name, name).replace('_', '-')} {value}"


def _prompt_word(recipe: ScriptRecipe) -> str:
    prompt, tokenizer = recipe.prompt, recipe.model.tokenizer
    size = 0
    for pieces, special in prompt.stretches:
        text = "".join(p if isinstance(p, str) else prompt.arguments[p].default for p in pieces)
        if not special and any(token.is_control for token in tokenizer.split(text, special=True)):
            raise recipe.cannot(
                "It reads the prompt as text, where part of this one would become special tokens. "
                "Export in another format."
            )
        if "\0" in text or (size := size + len(text.encode())) > MAX_ARGUMENT_BYTES:
            raise recipe.cannot("A command line cannot hold a NUL, or a prompt of over 128 KB.")
    whole = Stretch(tuple(piece for stretch in prompt.stretches for piece in stretch.pieces), True)
    return _word(whole, str, '"$value{}"')


def _special_token_guard(recipe: ScriptRecipe) -> str:
    """Shell code that refuses an argument which llama-completion would read as special tokens."""
    prompt, tokenizer = recipe.prompt, recipe.model.tokenizer
    names = set(prompt.specials)
    if isinstance(tokenizer, Vocabulary):
        names.update(tokenizer.token(token).text for token in tokenizer.controls)
    names.discard("")
    if not (names and prompt.arguments) or all(stretch.special for stretch in prompt.stretches):
        return ""
    while len(names) > MAX_PATTERNS and (longest := max(map(len, names))) > 2:
        names = {name[: longest - 1] for name in names}
    patterns = " | \\\n  ".join(f"*{shlex.quote(name)}*" for name in sorted(names))
    complaint = "echo 'An argument holds the text of a special token.' >&2; exit 2"
    return f'case "$*" in\n  {patterns})\n    {complaint} ;;\nesac\n'


def _arguments(recipe: ScriptRecipe) -> str:
    arguments = recipe.prompt.arguments
    if any("\0" in argument.default for argument in arguments):
        raise recipe.cannot("A shell's argument cannot hold a NUL.")
    defaults = " ".join(shlex.quote(argument.default) for argument in arguments)
    lines = [f"[ $# -gt 0 ] || set -- {defaults}"] if arguments else []
    lines.append(
        f"[ $# -eq {len(arguments)} ] || {{ echo {shlex.quote(recipe.usage)} >&2; exit 2; }}"
    )
    for number, argument in enumerate(arguments, 1):
        name = f"value{number}"
        lines.append(f"{name}=${{{number}}}")
        if argument.trims_start:
            lines.append(
                f'{name}=${{{name}#"${{{name}%%[![:space:]]*}}"}}  # As the template trims.'
            )
        if argument.trims_end:
            lines.append(
                f'{name}=${{{name}%"${{{name}##*[![:space:]]}}"}}  # As the template trims.'
            )
    return "\n".join(lines) + "\n"


def _word(stretch: Stretch, escape: Callable[[str], str], reference: str) -> str:
    """One shell word. `reference` is an argument's, with a place for its number."""
    return "".join(
        shlex.quote(escape(piece)) if isinstance(piece, str) else reference.format(piece + 1)
        for piece in stretch.pieces
    )


def _json(value: object) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n    " + ",\n    ".join(map(_json, value)) + "\n  ]"
    return json.dumps(value, ensure_ascii=False)


def _here_document(marker: str, text: str) -> str:
    while marker in text:
        marker += "_"
    return f"<<'{marker}'\n{text}{marker}"


def _script(recipe: ScriptRecipe, *sections: str) -> str:
    return "\n".join(filter(None, (recipe.header, _arguments(recipe), *sections)))
