"""A request body's messages as a system prompt, earlier turns, a prompt and a prefill, and back."""

import json
from dataclasses import dataclass
from typing import Any

from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.models.protocol import Message
from gbnf_lab.production.requests.apis import Api, Body, objects_at, text_at
from gbnf_lab.production.requests.body import with_member

Entry = dict[str, Any]


@dataclass(frozen=True)
class RequestTurns:
    """The fields of a Request that hold its text."""

    system: str = ""
    history: tuple[Message, ...] = ()
    prompt: str = ""
    prefill: str = ""


@dataclass(frozen=True)
class _Entries:
    """A body's own messages, divided in the same way."""

    system: Entry | None
    history: list[Entry]
    prompt: Entry | None
    prefill: Entry | None


def read_turns(api: Api, body: Body) -> RequestTurns:
    if not api.has_messages:
        prompt = text_at(body, "prompt") or text_at(body, "prompt", 0)
        return RequestTurns(text_at(body, "system") if api.is_ollama else "", prompt=prompt)
    entries = _divide(api, body)
    return RequestTurns(
        text_at(body, "instructions") if api is Api.RESPONSES else _text(entries.system),
        tuple(map(_message, entries.history)),
        _text(entries.prompt),
        _text(entries.prefill),
    )


def with_turns(api: Api, body: Body, turns: RequestTurns) -> Body:
    """The body with these turns. Messages that were not edited keep their images and fields."""
    if turns == (old := read_turns(api, body)):
        return body
    if not api.has_messages:
        earlier = "".join(message.content for message in turns.history)
        prompt = earlier + turns.prompt + turns.prefill
        if api.is_ollama:
            return {**with_member(body, ("system",), turns.system or None), "prompt": prompt}
        return {**body, "prompt": f"{turns.system}\n\n{prompt}" if turns.system else prompt}
    entries = _divide(api, body)
    known = {_message(entry): entry for entry in entries.history}
    if entries.prompt:
        known[Message("user", old.prompt)] = entries.prompt
    earlier_entries = [known.get(message) or _entry(message) for message in turns.history]
    is_same_turn = turns.history == old.history
    messages = list(entries.history if is_same_turn else earlier_entries)
    if turns.prompt or (entries.prompt and is_same_turn):
        messages.append(_saying(entries.prompt if is_same_turn else None, "user", turns.prompt))
    if turns.prefill:
        messages.append(_saying(entries.prefill, "assistant", turns.prefill))
    if api is not Api.RESPONSES:
        system = [_saying(entries.system, "system", turns.system)] if turns.system else []
        return {**body, "messages": system + messages}
    is_bare = isinstance(body.get("input"), str) and len(messages) == 1 and turns.prompt
    body = with_member(body, ("instructions",), turns.system or None)
    return {**body, "input": turns.prompt if is_bare else messages}


def _divide(api: Api, body: Body) -> _Entries:
    entries = objects_at(body, "input" if api is Api.RESPONSES else "messages")
    if api is Api.RESPONSES and isinstance(body.get("input"), str):
        entries = [{"role": "user", "content": body["input"]}]
    first_role = text_at(entries, 0, "role") if api is not Api.RESPONSES else ""
    system = entries.pop(0) if first_role in ("system", "developer") and _text(entries[0]) else None
    last = entries[-1] if entries else {}
    is_prefill = last.get("role") == "assistant" and _text(last) and not last.get("tool_calls")
    prefill = entries.pop() if is_prefill else None
    prompt = entries.pop() if entries and entries[-1].get("role") == "user" else None
    return _Entries(system, entries, prompt, prefill)


def _text(entry: Entry | None) -> str:
    parts = (text_at(part, "text") for part in objects_at(entry, "content"))
    return text_at(entry, "content") or "\n".join(filter(None, parts))


def _message(entry: Entry) -> Message:
    """An entry as a message. The responses API has entries of its own for calls and results."""
    if entry.get("type") == "function_call":
        function = {"name": entry.get("name"), "arguments": entry.get("arguments")}
        call = {"id": entry.get("call_id"), "type": "function", "function": function}
        return Message("assistant", "", json_text({"tool_calls": [call]}))
    if entry.get("type") == "function_call_output":
        details = json_text({"tool_call_id": entry.get("call_id")})
        return Message("tool", text_at(entry, "output"), details)
    others = {key: inner for key, inner in entry.items() if key not in ("role", "content")}
    return Message(
        text_at(entry, "role") or "assistant", _text(entry), json_text(others) if others else ""
    )


def _entry(message: Message) -> Entry:
    return {"role": message.role, "content": message.content, **json.loads(message.details or "{}")}


def _saying(entry: Entry | None, role: str, text: str) -> Entry:
    if entry is None:
        return {"role": role, "content": text}
    if _text(entry) == text:
        return entry
    if not (parts := objects_at(entry, "content")):
        return {**entry, "content": text}
    first = next((part for part in parts if "text" in part), {"type": "text"})
    return {**entry, "content": [{**first, "text": text}, *(p for p in parts if "text" not in p)]}
