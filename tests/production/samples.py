"""Requests and schemas that fail in production, and small ones to build others from."""

import json
from pathlib import Path

from gbnf_lab.generation.replay.reading import read_request
from gbnf_lab.production.requests.body import request_in

CASES = Path(__file__).parent / "cases"
ASK = [{"role": "user", "content": "Which colour is grass? Answer in JSON."}]
COLOUR = {
    "type": "object",
    "properties": {"colour": {"enum": ["green", "red"]}},
    "required": ["colour"],
}
TOOL = {"type": "function", "function": {"name": "paint_fence", "parameters": COLOUR}}


def case(name):
    return json.loads((CASES / f"{name}.json").read_text())


def chat(schema=COLOUR, **more):
    wrapper = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
    return {"messages": ASK, "response_format": wrapper, **more}


def request_of(body):
    return read_request(request_in(body if isinstance(body, str) else json.dumps(body)))
