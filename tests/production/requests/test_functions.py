"""Tools under `functions`, OpenAI's former name for them."""

import json

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.production.diagnose import diagnose_json, mend_json
from gbnf_lab.production.engines.names import Engine
from tests.production.samples import ASK, TOOL

BODY = {"messages": ASK, "functions": [TOOL["function"]], "function_call": "auto"}
SOURCE = Source(json.dumps(BODY), Dialect.JSON)


def test_they_are_an_error_on_the_engines_that_ignore_them():
    def errors(engine):
        return [one.code for one in diagnose_json(SOURCE, None, engine) if one.severity == "error"]

    assert errors(None) == errors(Engine.B9222) == errors(Engine.OLLAMA) == ["schema-ignored"]
    assert errors(Engine.PYTHON) == []


def test_the_guess_makes_tools_of_them():
    assert mend_json(SOURCE, None, None, unsafe=False)[0] == SOURCE
    mended = json.loads(mend_json(SOURCE, None, None, unsafe=True)[0].text)
    assert mended == {"messages": ASK, "tools": [TOOL], "tool_choice": "auto"}
