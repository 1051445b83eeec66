"""The templates that llama.cpp knows by their text and treats specially (common/chat.cpp)."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from gbnf_lab.models.chat.capabilities import as_parts
from gbnf_lab.models.chat.request import Json
from gbnf_lab.models.protocol import ReasoningMarks

Adapter = Callable[[list[Json], Json], None]
"""Changes the messages in place, given the template's variables."""

THINK = ReasoningMarks("<think>", "</think>")
HARMONY = ReasoningMarks(
    "<|channel|>analysis<|message|>",
    "<|end|>",
    bridge="<|start|>assistant<|channel|>final<|message|>",
    lead="<|channel|>final<|message|>",
)
GEMMA = ReasoningMarks("<|channel>thought", "<channel|>", interrupters=("<|tool_call>",))
MISTRAL = ReasoningMarks("[THINK]", "[/THINK]", interrupters=("[TOOL_CALLS]",))
_THINK_OR_CALL = ReasoningMarks("<think>", "</think>", interrupters=("<tool_call>",))
_DSML_CALLS = tuple(f"<｜DSML｜{name}>" for name in ("function_calls", "tool_calls", " calls"))
_DEEPSEEK = ReasoningMarks("<think>", "</think>", interrupters=_DSML_CALLS)
_MUSE = ReasoningMarks(
    " to=self<|message|>",
    "<|eom|>",
    bridge="<|start|>assistant to=user<|message|>",
    lead=" to=user<|message|>",
)
_KIMI_K3 = ReasoningMarks(
    "<|open|>think<|sep|>",
    "<|close|>think<|sep|>",
    bridge="<|open|>response<|sep|>",
    lead="<|open|>response<|sep|>",
)
_K2_HORIZON = tuple(
    ReasoningMarks(f"<ifm|{name}>", f"</ifm|{name}>", interrupters=("</ifm|think>",))
    for name in ("think", "think_fast", "think_faster")
)
_COHERE = ReasoningMarks(
    "<|START_THINKING|>", "<|END_THINKING|>", bridge="<|START_TEXT|>", lead="<|START_TEXT|>"
)
_INKLING = ReasoningMarks(
    "<|content_thinking|>",
    "<|end_message|>",
    bridge="<|message_model|><|content_text|>",
    lead="<|content_text|>",
)
_INKLING_2 = replace(_INKLING, opener=f"<|message_model|>{_INKLING.opener}", lead=_INKLING.bridge)


class Family(NamedTuple):
    """A kind of template, whose source holds all of `signs` and none of `absent`."""

    signs: tuple[str, ...]
    marks: tuple[ReasoningMarks, ...] = ()  # Several, where an option chooses among them.
    adapt: Adapter | None = None
    absent: tuple[str, ...] = ()
    reopens: tuple[str, str] | None = None  # A prompt that ends with the first gets the second.


def family_of(source: str) -> Family | None:
    for family in _FAMILIES:
        if all(s in source for s in family.signs) and not any(s in source for s in family.absent):
            return family
    return None


def _copy_to_thinking(messages: list[Json], _: Json) -> None:
    for message in messages:
        if "reasoning_content" in message:
            message["thinking"] = message["reasoning_content"]


def _adapt_harmony(messages: list[Json], variables: Json) -> None:
    _copy_to_thinking(messages, variables)
    for message in messages:
        if "thinking" in message and "tool_calls" in message:
            del message["content"]


def _reasoning_as_part(messages: list[Json], _: Json) -> None:
    for message in messages:
        if message["role"] in ("system", "assistant"):
            content, reasoning = message["content"], message.pop("reasoning_content", "")
            parts = [{"type": "thinking", "thinking": reasoning}] if reasoning else []
            message["content"] = parts + (as_parts(content) if type(content) is str else content)


def _always_reasoning(messages: list[Json], _: Json) -> None:
    for message in messages:
        if message["role"] == "assistant":
            message.setdefault("reasoning_content", "")


def _name_languages(messages: list[Json], variables: Json) -> None:
    codes = {key: variables.get(key, "en-GB") for key in ("source_lang_code", "target_lang_code")}
    for message in messages:
        if message["role"] == "user":
            content = message["content"]
            parts = as_parts(content) if type(content) is str else content
            message["content"] = [part | codes for part in parts]


def _results_in_call_order(messages: list[Json], _: Json) -> None:
    calls = itertools.chain.from_iterable(message.get("tool_calls", ()) for message in messages)
    order = {call.get("id"): index for index, call in enumerate(calls)}
    ordered: list[Json] = []
    for is_result, run in itertools.groupby(messages, lambda message: message["role"] == "tool"):
        ordered += sorted(run, key=lambda one: is_result and order.get(one.get("tool_call_id"), 0))
    messages[:] = ordered


_INKLING_SIGNS = ("<|content_thinking|>", "<|content_image|>")
_XML_CALLS = ("<tool_call>", "<function=", "<parameter=")
_UNBROKEN_XML_CALLS = ("'<tool_call><function=' ~ tool_call.name ~ '>'",)
# In llama.cpp's order: the first that fits is taken.
_FAMILIES = (
    Family(
        ("[SYSTEM_PROMPT]", "[TOOL_CALLS]", "[ARGS]"),
        (MISTRAL,),
        _reasoning_as_part,
        ("[CALL_ID]",),
    ),
    Family(("<|channel|>", "<|constrain|>xml", "rfl:parameter"), (HARMONY,)),
    Family(("<|channel|>",), (HARMONY,), _adapt_harmony),
    Family(("to=commentary", "<|eom|>"), (_MUSE,)),
    Family(("<atem:function_calls>", "<|eom|>"), (_MUSE,)),
    Family((">>>all", ">>>${recipient}")),
    Family(("<|tool_calls_section_begin|>", "<|tool_call_begin|>"), (THINK,)),
    Family(("<|open|>", "<|close|>", "<|end_of_msg|>"), (_KIMI_K3,)),
    Family(("<|ifm|im_start|>", "<ifm|tool_calls>"), _K2_HORIZON, _always_reasoning),
    Family(("<role>ASSISTANT</role>", "<arg_key>"), (_THINK_OR_CALL,)),
    Family(("<|START_TEXT|>", "<|START_ACTION|>"), (_COHERE,)),
    Family(("<|tool_list_start|>", "<|tool_list_end|>"), (THINK,), _copy_to_thinking),
    Family(("List of tools: ",), (THINK,), _copy_to_thinking, ("<|tool_list_start|>",)),
    Family(("<|role_sep|>", "<|message_sep|>"), absent=("<|function_call|>",)),
    Family(
        ("]<]minimax[>[", "<tool_call>", "<invoke name="),
        (ReasoningMarks("<mm:think>", "</mm:think>"),),
    ),
    Family(("DSML", "function_calls"), (_DEEPSEEK,)),
    Family(("DSML", "calls"), (_DEEPSEEK,), _results_in_call_order),
    Family(("'<|tool_call>call:'",), (GEMMA,), reopens=("<turn|>\n", "<|turn>model\n")),
    Family(("Tool usage guidelines:", '<function name="', '<param name="'), (THINK,)),
    Family(("[source_lang_code]", "[target_lang_code]"), adapt=_name_languages),
    Family((*_XML_CALLS, "<think>"), (_THINK_OR_CALL,), absent=_UNBROKEN_XML_CALLS),
    Family(_XML_CALLS, absent=_UNBROKEN_XML_CALLS),
    Family((*_INKLING_SIGNS, "add_generation_prompt"), (_INKLING,)),
    Family(_INKLING_SIGNS, (_INKLING_2,)),  # Its prompt leaves the header to the model.
)
