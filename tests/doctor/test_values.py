"""Findings about one field of a reply: a value that was bent, and one that never ends."""

import json

import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.generation.loop import generate
from tests.requests import ask, findings, scripted

DATE = {"type": "string", "format": "date"}
PHONE = {"type": "string", "pattern": "^[0-9]{10}$"}
WORDS = {"type": "array", "items": {"type": "string"}}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.engines)


def record(**properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return Source(json.dumps(schema), Dialect.JSON)


@pytest.mark.parametrize(
    ("field", "schema", "bent", "unharmed"),
    [
        ("date", DATE, "The party is on 12 June 2024.", "The party is on June 12th, 2024."),
        slow("price", {"type": "integer"}, "The lamp costs 19.99 dollars.", "The lamp costs $20."),
        slow("currency", {"enum": ["USD", "EUR"]}, "The lamp costs 2000 JPY.", "It costs 20 EUR."),
        slow("phone", PHONE, None, "Call Tom on (555) 867-5309."),
    ],
)
def test_a_forced_value_names_its_field(runner, field, schema, bent, unharmed):
    def found(prompt):
        source = record(item={"type": "string"}, **{field: schema})
        asked = ask(source, prompt, system="Extract the details as JSON.", max_tokens=50)
        return findings(generate(runner, asked)).get("value-forced")

    assert not found(unharmed)
    assert bent is None or f" on {field}, " in found(bent).message


def test_a_forced_value_outside_json_names_its_rule(runner):
    grammar = 'root ::= " " height\nheight ::= [0-9]{3}'
    prompt = "Bo is 1.82 m.\nHeight: 1.82\nCy is 1.75 m.\nHeight: 1.75\nAnn is 1.68 m.\nHeight:"
    asked = ask(grammar, prompt, raw=True)
    assert " on height, " in findings(generate(runner, asked))["value-forced"].message


def test_an_endless_array_gets_a_bound_that_ends_it(runner):
    asked = ask(record(words=WORDS), "As JSON, list words.", max_tokens=64)
    found = findings(generate(runner, asked))["repetition-loop"]
    assert 'has no "maxItems" at #/properties/words' in found.message
    assert generate(runner, found.remedy.request).complete


@pytest.mark.parametrize(
    ("script", "code", "bound"),
    [
        ('{"w":[' + '"ab",' * 99, "repetition-loop", "maxItems: 5"),
        ('{"w":["a","' + "la" * 999, "repetition-loop", "maxLength: 90"),
        ('{"w":[' + ",".join(f'"{n}"' for n in range(99)), "endless-value", "maxItems: 20"),
        ('{"w":[' + ",".join(f'"{n}{"xyz" * n}"' for n in range(30, 40)), "truncated", None),
    ],
    ids=range(4),
)
def test_the_bound_goes_into_the_users_own_text(script, code, bound):
    text = (
        "properties:\n  w:\n    $ref: '#/$defs/W'\n$defs:\n  W:\n    items:\n      type: string\n"
    )
    found = findings(scripted(script, ask(Source(text, Dialect.JSON), max_tokens=200)))
    if bound:
        assert found[code].remedy.request.grammar.text.removeprefix(text).strip() == bound
    else:
        assert "endless-value" not in found


@pytest.mark.parametrize(("others", "tokens"), [({}, 200), ({"n": {"type": "integer"}}, 400)])
def test_values_that_are_due_after_a_loop_get_tokens_too(others, tokens):
    asked = ask(record(w={"type": "string"}, **others), max_tokens=200)
    remedy = findings(scripted('{"w":"' + "la" * 999, asked))["repetition-loop"].remedy
    assert remedy.request.sampling.max_tokens == tokens
