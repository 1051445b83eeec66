"""A preset's `history`: earlier turns, written as `- user: …` or as the chat APIs write them."""

import json
from typing import Any

from gbnf_lab.models.protocol import Message
from gbnf_lab.storage.yaml_reader import JSON_WORDS, YamlSection
from gbnf_lab.text import quote, shorten

ROLES = ("user", "assistant", "system", "tool")


def read_history(top: YamlSection) -> tuple[Message, ...]:
    items = (YamlSection(top.file, node, None) for node in top.items("history"))
    return tuple(message for item in items for message in _messages(item))


def written_turn(message: Message) -> dict[str, Any]:
    if message.role in ROLES and not message.details:
        return {message.role: message.content}
    return {"role": message.role, "content": message.content, **json.loads(message.details or "{}")}


def _messages(item: YamlSection) -> list[Message]:
    if "role" in item:
        details = {
            key: item.file.json(node, key, JSON_WORDS)
            for key, node in item.nodes.items()
            if key not in ("role", "content")
        }
        as_json = json.dumps(details, ensure_ascii=False) if details else ""
        return [Message(item.get("role", str, ""), item.get("content", str, ""), as_json)]
    for key in item.nodes:
        if key.lower() not in ROLES:
            advice = "Write `- user: …` and `- assistant: …`, or give `role` and `content`."
            raise item.error(key, f"{quote(shorten(key, 40))} is not a role. {advice}")
    return [Message(role.lower(), content) for role, content in item.texts().items()]
