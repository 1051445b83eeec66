"""A prompt as an exported script builds it: fixed text around the script's arguments."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gbnf_lab.generation.request import Request
from gbnf_lab.generation.setup import build_prompt, uses_template
from gbnf_lab.models.protocol import Model
from gbnf_lab.storage.placeholders import fill

Filler = Callable[[Mapping[str, str]], Request]
"""The request for given values of the arguments."""

_SLOT = re.compile("\U000f0000(\\d+)\U000f0001")  # Private-use characters around an index.
_TRIMS = ((False, False), (True, True), (False, True), (True, False))


@dataclass(frozen=True)
class ScriptArgument:
    """A value that a script takes. The template may cut the whitespace off either end."""

    name: str
    default: str
    trims_start: bool = False
    trims_end: bool = False

    def trimmed(self, value: str) -> str:
        value = value.lstrip() if self.trims_start else value
        return value.rstrip() if self.trims_end else value


class Stretch(NamedTuple):
    """Text that is tokenized in one go. A number in it stands for that argument."""

    pieces: tuple[str | int, ...]
    special: bool  # Whether the text of a special token is that token.


@dataclass(frozen=True)
class ScriptPrompt:
    """A prompt as stretches of text. The first is special, and follows the engine's BOS token."""

    stretches: tuple[Stretch, ...]
    arguments: tuple[ScriptArgument, ...]
    specials: tuple[str, ...]  # The special tokens that it holds.


def fixed_prompt(model: Model, request: Request) -> ScriptPrompt:
    parts = _parts(model, request)
    return ScriptPrompt(_stretches(model, parts), (), tuple(parts[1::2]))


def prompt_with_argument(model: Model, request: Request) -> ScriptPrompt | None:
    """The prompt with the user's text as an argument, or None if the template rewrites that."""

    def filler(values: Mapping[str, str]) -> Request:
        return replace(request, prompt=values["prompt"])

    found = _open_prompt(model, filler, {"prompt": request.prompt})
    if found is None or uses_template(model, request):
        return found
    # A raw prompt is a template written by hand, so its special tokens count.
    pieces = tuple(piece for stretch in found.stretches for piece in stretch.pieces if piece != "")
    return replace(found, stretches=(Stretch(pieces, True),))


def prompt_with_placeholders(
    model: Model, request: Request, defaults: Mapping[str, str]
) -> ScriptPrompt | None:
    return _open_prompt(model, lambda values: fill(request, values), defaults)


def _open_prompt(model: Model, filler: Filler, defaults: Mapping[str, str]) -> ScriptPrompt | None:
    """Renders a slot for each argument, and tries whether real values would only fill them."""
    slots = {name: f"\U000f0000{index}\U000f0001" for index, name in enumerate(defaults)}
    parts = _parts(model, filler(slots))
    frame, arguments = "".join(parts), []
    for name, slot in slots.items():
        trial = f' \n"{slot}"\n '
        rendered = "".join(_parts(model, filler(slots | {name: trial})))
        ways = (ScriptArgument(name, defaults[name], *trims) for trims in _TRIMS)
        fitting = (way for way in ways if frame.replace(slot, way.trimmed(trial)) == rendered)
        if slot not in frame or (argument := next(fitting, None)) is None:
            return None
        arguments.append(argument)
    filled = _SLOT.sub(lambda slot: (one := arguments[int(slot[1])]).trimmed(one.default), frame)
    if filled.split() != "".join(_parts(model, filler(defaults))).split():
        return None
    return ScriptPrompt(_stretches(model, parts), tuple(arguments), tuple(parts[1::2]))


def _parts(model: Model, request: Request) -> list[str]:
    """Text and special tokens in turn, without a BOS that the engine would add a second time."""
    prompt = build_prompt(model, request)
    parts = list(prompt.parts or [prompt.text])
    added = [token.text for token in model.raw_prompt("a").tokens[:1] if token.is_control]
    is_written = not uses_template(model, request) and parts[:2] == ["", *added] and len(parts) > 1
    return parts[2:] if is_written else parts


def _stretches(model: Model, parts: Sequence[str]) -> tuple[Stretch, ...]:
    """The parts as stretches. Text that cannot pass for a special token joins those around it."""
    stretches = [Stretch(("",), True)]
    for index, text in enumerate(parts):
        pieces = [int(one) if at % 2 else one for at, one in enumerate(_SLOT.split(text)) if one]
        if index % 2 == 0 and text and (_SLOT.search(text) or _has_special(model, text)):
            stretches.append(Stretch(tuple(pieces), False))
        elif stretches[-1].special:
            stretches[-1] = Stretch((f"{stretches[-1].pieces[0]}{text}",), True)
        elif text:
            stretches.append(Stretch((text,), True))
    return tuple(stretches)


def _has_special(model: Model, text: str) -> bool:
    return any(token.is_control for token in model.tokenizer.split(text, special=True))
