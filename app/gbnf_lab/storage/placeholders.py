"""The `{{name}}` placeholders of a system prompt, a prompt and a prefill."""

import re
from collections.abc import Mapping
from dataclasses import replace

from gbnf_lab.generation.request import Request

PLACEHOLDER = re.compile(r"\{\{ *(\w(?:[\w .-]{0,98}\w)?) *\}\}")


def placeholder(name: str) -> str:
    return "{{" + name + "}}"


def placeholders(request: Request) -> list[str]:
    """Their names in lower case, in order of first appearance."""
    texts = (request.system, request.prompt, request.prefill)
    return list(dict.fromkeys(n.lower() for text in texts for n in PLACEHOLDER.findall(text)))


def fill_text(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a placeholder inside a value stays text."""
    return PLACEHOLDER.sub(lambda found: values[found[1].lower()], template)


def fill(request: Request, values: Mapping[str, str]) -> Request:
    """The request with a value for each of its placeholders, marked so that it stays text."""
    system, prompt, prefill = (
        fill_text(text, values) for text in (request.system, request.prompt, request.prefill)
    )
    filled = replace(request, system=system, prompt=prompt, prefill=prefill)
    prefill_start = len(filled.raw_text) - len(prefill)
    spans = (
        *_value_spans(request.system, values, 0),
        *_value_spans(request.prompt, values, prefill_start - len(prompt)),
        *_value_spans(request.prefill, values, prefill_start),
    )
    return replace(filled, text_spans=spans)


def _value_spans(template: str, values: Mapping[str, str], shift: int) -> list[tuple[int, int]]:
    spans = []
    for found in PLACEHOLDER.finditer(template):
        start, size = found.start() + shift, len(values[found[1].lower()])
        spans.append((start, start + size))
        shift += size - len(found[0])
    return spans
