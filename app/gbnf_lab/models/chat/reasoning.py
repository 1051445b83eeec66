"""How a template marks reasoning, read off its renderings as llama.cpp's autoparser does."""

import re
from dataclasses import replace

import jinja2

from gbnf_lab.models.chat.capabilities import PROBE_TOOLS, probe_call
from gbnf_lab.models.chat.families import THINK
from gbnf_lab.models.chat.jinja import try_render
from gbnf_lab.models.chat.request import Json
from gbnf_lab.models.protocol import ReasoningMarks

_THOUGHT, _ANSWER = "PROBE_THOUGHT", "PROBE_ANSWER"
_USER = {"role": "user", "content": "Hello"}
_ANSWERED = {"role": "assistant", "content": _ANSWER}
_MARKER = r"(<[^<>]*>|\[[^\[\]]*\])"
_AROUND_THOUGHT = re.compile(rf"(?:{_MARKER}\s*)?{_THOUGHT}\s*{_MARKER}")
_LAST_MARKERS = re.compile(rf"{_MARKER}\s*{_MARKER}\s*\Z")
_LAST_MARKER = re.compile(rf"{_MARKER}\s*\Z")
_GRANITE = replace(THINK, bridge="<response>")


def marks_of(template: jinja2.Template, source: str) -> ReasoningMarks | None:
    """The template's marks, or None if it has no reasoning."""
    if "Write your thoughts between <think></think> and write your response" in source:
        return _GRANITE
    found = _from_earlier_turn(template) or _from_switch(template) or _from_tool_call(template)
    if found is None:  # Older templates drop a turn's reasoning, and never write any.
        return THINK if "</think>" in source else None
    prompt, plain = _render(template), _render(template, _ANSWERED).partition(_ANSWER)[0]
    header = plain.removeprefix(prompt).strip()
    if _LAST_MARKER.fullmatch(header) and header not in (found.opener, found.closer):
        return replace(found, bridge=found.bridge or header, lead=header)
    return found


def markers_in(marks: ReasoningMarks) -> list[str]:
    """The bracketed words that the marks are made of, each of which may be a special token."""
    texts = (marks.opener, marks.closer, marks.bridge, marks.lead, *marks.interrupters)
    return [marker for text in texts for marker in re.findall(_MARKER, text)]


def _render(template: jinja2.Template, *turn: Json, think: bool = True, **variables: object) -> str:
    """A user's message and the turn after it. With no turn, the prompt that asks for one."""
    messages = [_USER, *turn]
    return try_render(
        template, messages, enable_thinking=think, add_generation_prompt=not turn, **variables
    )


def _from_earlier_turn(template: jinja2.Template) -> ReasoningMarks | None:
    text = _render(template, _ANSWERED | {"reasoning_content": _THOUGHT})
    if not (found := _AROUND_THOUGHT.search(text)):
        return None
    request = _render(template).rpartition(_USER["content"])[2].rstrip()
    opener, closer = found[1] or request.rpartition("\n")[2], found[2]
    if opener in request and closer not in request:
        opener = request[request.rindex(opener) :]  # With any words that the prompt goes on with.
    bridge = text[found.end() :].partition(_ANSWER)[0].strip() if _ANSWER in text else ""
    return ReasoningMarks(opener, closer, bridge) if opener else None


def _from_switch(template: jinja2.Template) -> ReasoningMarks | None:
    """The marks that show when reasoning is turned off: an empty block, or a lone closer."""
    on, off = _render(template), _render(template, think=False)
    if on.split()[-1:] == off.split()[-1:]:
        return None
    if (pair := _LAST_MARKERS.search(off)) and pair[2].replace("/", "") == pair[1]:
        return ReasoningMarks(pair[1], pair[2])
    opener, closer = _LAST_MARKER.search(on), _LAST_MARKER.search(off)
    if opener and closer and on[: opener.start()].strip() == off[: closer.start()].strip():
        return ReasoningMarks(opener[1], closer[1])
    return None


def _from_tool_call(template: jinja2.Template) -> ReasoningMarks | None:
    """The marks around reasoning before a call, where alone some templates show it."""
    found = _AROUND_THOUGHT.search(_render(template, probe_call(_THOUGHT), tools=PROBE_TOOLS))
    return ReasoningMarks(found[1], found[2]) if found and found[1] else None
