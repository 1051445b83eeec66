"""Jinja as llama.cpp runs it, which forgives more than Python's Jinja does."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, ClassVar, NoReturn

import jinja2
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import SandboxedEnvironment

from gbnf_lab.models.chat.request import Json

_DICT_ATTRIBUTES = frozenset(dir(dict))
_LOOP_ATTRIBUTES = frozenset({"first", "last", "index", "index0"})


def compile_template(source: str) -> jinja2.Template:
    environment = _LenientEnvironment(
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=[loopcontrols, _GenerationTag],
        undefined=jinja2.ChainableUndefined,
        finalize=_printed,
    )
    # Nothing is HTML here, so a "safe" text must not escape what is added to it.
    environment.filters.update(tojson=_to_json, safe=lambda value: value)
    environment.globals.update(raise_exception=_refuse, strftime_now=_strftime_now)
    return environment.from_string(source)


def try_render(template: jinja2.Template, messages: list[Json], **variables: object) -> str:
    """A rendering that only probes the template, or "" if it fails."""
    defaults: Mapping[str, object] = {"bos_token": "", "eos_token": ""}
    try:
        return template.render(defaults, messages=messages, **variables)
    except Exception:  # A template is a program, and can fail in any way.
        return ""


class _LenientEnvironment(SandboxedEnvironment):
    """The sandbox, in which anything can be added to a text."""

    intercepted_binops = frozenset({"+"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if type(left) is type(right) or isinstance(left, str) == isinstance(right, str):
            return left + right
        return "".join("" if side is None else str(side) for side in (left, right))

    def getattr(self, obj: Any, attribute: str) -> Any:
        # The sandbox's checks of these two harmless cases would be most of a rendering's time.
        if type(obj) is dict and attribute in obj and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute]
        if type(obj) is LoopContext and attribute in _LOOP_ATTRIBUTES:
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)


class _GenerationTag(Extension):
    """Hugging Face's `generation` tag, which marks text for training. It renders as its body."""

    tags: ClassVar[set[str]] = {"generation"}  # type: ignore[misc]

    def parse(self, parser: Parser) -> list[jinja2.nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _printed(value: object) -> object:
    """A value as llama.cpp prints it: a list as its items, and none or an object as nothing."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return "".join(str(_printed(item)) for item in value)
    return "" if value is None or isinstance(value, dict) else value


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _strftime_now(pattern: str) -> str:
    return datetime.now().strftime(pattern)


def _to_json(value: Any, ensure_ascii: bool = False, indent: Any = None, **options: Any) -> str:
    """The `tojson` filter. Iterators, which filters such as map give, are written as lists."""
    value = None if isinstance(value, jinja2.Undefined) else value
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, default=list, **options)
