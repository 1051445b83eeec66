"""Chats in OpenAI's shape that exercise a chat template, and the same chats as our requests."""

import json

from gbnf_lab.models.protocol import Message, TemplateInputs


def said(role, content, **details):
    return {"role": role, "content": content, **details}


def called(number, city):
    function = {"name": "weather", "arguments": json.dumps({"city": city, "days": 2})}
    return {"id": f"call0000{number}", "type": "function", "function": function}


PARAMETERS = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "description": "Where, such as Zürich"},
        "days": {"type": "integer", "minimum": 1},
        "unit": {"type": "string", "enum": ["C", "F"]},
        "hours": {"type": "array", "items": {"type": "number"}},
        "exact": {"type": "boolean", "default": False},
    },
    "required": ["city"],
}
FUNCTION = {"name": "weather", "description": "Gets a <forecast>", "parameters": PARAMETERS}
TOOLS = [{"type": "function", "function": FUNCTION}]
SYSTEM, QUESTION = said("system", " Be brief. \n"), said("user", ' Is "Zürich" cold?\n')
EARLIER = [said("user", "Hello"), said("assistant", "Hi! "), said("user", "2+2?")]
THOUGHT = said("assistant", "4", reasoning_content="Two and two.")
CALLS = [
    said("assistant", "", tool_calls=[called(1, "Bern")], reasoning_content="Look it up."),
    said("tool", '{"celsius": 3}', tool_call_id="call00001", name="weather"),
]
CHATS = {
    "alone": {"messages": [QUESTION]},
    "system": {"messages": [SYSTEM, QUESTION]},
    "developer": {"messages": [said("developer", "Be brief."), QUESTION]},
    "turns": {"messages": [*EARLIER, said("assistant", "4"), QUESTION]},
    "system and turns": {"messages": [SYSTEM, *EARLIER, said("assistant", "4"), QUESTION]},
    "earlier reasoning": {"messages": [SYSTEM, *EARLIER, THOUGHT, QUESTION]},
    "reasoning on": {"messages": [QUESTION], "chat_template_kwargs": {"enable_thinking": True}},
    "reasoning off": {
        "messages": [*EARLIER, THOUGHT, QUESTION],
        "chat_template_kwargs": {"enable_thinking": False},
    },
    "options": {
        "messages": [*EARLIER, THOUGHT, QUESTION],
        "chat_template_kwargs": {"reasoning_effort": "low", "preserve_reasoning": False},
    },
    "tools": {"messages": [SYSTEM, QUESTION], "tools": TOOLS},
    "tool result": {"messages": [QUESTION, *CALLS], "tools": TOOLS},
}


def our_prompt(model, chat, source=""):
    messages = []
    for message in chat["messages"]:
        details = {key: value for key, value in message.items() if key not in ("role", "content")}
        messages.append(
            Message(message["role"], message["content"], json.dumps(details) if details else "")
        )
    options, tools = (
        json.dumps(chat[key]) if key in chat else "" for key in ("chat_template_kwargs", "tools")
    )
    return model.chat_prompt(messages, "", TemplateInputs(source, options=options, tools=tools))
