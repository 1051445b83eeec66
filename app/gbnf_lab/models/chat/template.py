"""A model's chat template, rendered so that what people type never becomes a special token."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, ClassVar, NoReturn

import jinja2
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from gbnf_lab.errors import LabError
from gbnf_lab.models.protocol import Message
from gbnf_lab.text import inert

# A lone surrogate, which no valid text holds. It breaks up look-alikes of special tokens.
_SHIELD = "\ud800"


class _GenerationTag(Extension):
    """Hugging Face templates mark the assistant's part for training; it renders as its body."""

    tags: ClassVar[set[str]] = {"generation"}  # type: ignore[misc]

    def parse(self, parser: Parser) -> list[jinja2.nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


class ChatTemplate:
    """`specials` are the texts of the control tokens."""

    def __init__(self, source: str, specials: Iterable[str], bos: str, eos: str) -> None:
        self._source = source
        self._template: jinja2.Template | None = None
        self._variables = {
            "bos_token": bos,
            "eos_token": eos,
            "raise_exception": _refuse,
            "strftime_now": datetime.now().strftime,
            "add_generation_prompt": True,
        }
        longest_first = sorted(filter(None, specials), key=len, reverse=True)
        either = "|".join(map(re.escape, longest_first)) or "(?!)"
        self._special = re.compile(f"({either})")
        self._special_start = re.compile(f"(?={either}).", re.DOTALL)

    def render(self, messages: Sequence[Message], prefill: str) -> list[str]:
        """Text and the template's special tokens in turn, starting and ending with text."""
        shielded = [{"role": m.role, "content": self._shield(m.content)} for m in messages]
        try:
            if self._template is None:
                environment = ImmutableSandboxedEnvironment(
                    trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols, _GenerationTag]
                )
                environment.filters["tojson"] = _to_json
                self._template = environment.from_string(self._source)
            text = self._template.render(self._variables, messages=shielded)
        except Exception as error:  # A template is a program, and can fail in any way.
            raise LabError(
                "The model's chat template failed",
                f"{inert(str(error))}. Raw mode uses no template.",
            ) from error
        parts = self._special.split(text + self._shield(prefill))
        return [part.replace(_SHIELD, "") for part in parts]

    def _shield(self, text: str) -> str:
        return self._special_start.sub(lambda start: start[0] + _SHIELD, text)
