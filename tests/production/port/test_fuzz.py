"""`port` and its single fixes against `jsonschema`. PORT_FUZZ_ROUNDS asks for a longer run."""

import json
import os
import re
from random import Random

from jsonschema import Draft202012Validator

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import apply_edits
from gbnf_lab.production.engine_report import diagnose_for
from gbnf_lab.production.engines.judging import FaultFinder
from gbnf_lab.production.port.document import port
from gbnf_lab.production.port.patterns import port_pattern
from gbnf_lab.production.port.rewriting import port_schema
from tests.convert import generators

ROUNDS = int(os.environ.get("PORT_FUZZ_ROUNDS", "80"))
NAMES = ["a", "x_y", "x-y", "string"]
AWKWARD = [
    {"type": "string", "maxLength": 2500},
    {"type": ["string", "null"], "minLength": 1, "maxLength": 600},
    {"pattern": r"^(?!a)\w+$"},
    {"enum": ['c"b', "a"]},
    {"unevaluatedProperties": False},
    {"prefixItems": [{"type": "integer"}], "items": False},
]


def awkward_schema(random):
    """A random schema, with references and keywords that some engine fails on mixed in."""

    def mixed(value, may_refer):
        if isinstance(value, list):
            return [mixed(one, may_refer) for one in value]
        if not isinstance(value, dict):
            return value
        inside = {key: part(key, one, may_refer) for key, one in value.items()}
        if (roll := random.random()) < 0.15:
            return inside | random.choice(AWKWARD)
        if roll < 0.3 and may_refer:
            return {"$ref": f"#/$defs/{random.choice(NAMES)}"}
        return inside

    def part(keyword, value, may_refer):
        if keyword in ("properties", "patternProperties", "dependentSchemas"):
            return {key: mixed(one, may_refer) for key, one in value.items()}
        return (
            value if keyword in ("enum", "const", "dependentRequired") else mixed(value, may_refer)
        )

    root = mixed(generators.schema(random, 3), True)
    if isinstance(root, dict) and "$defs/" in json.dumps(root):
        root["$defs"] = {name: mixed(generators.schema(random), False) for name in NAMES}
    return root


def verdicts(schema, values):
    return list(map(Draft202012Validator(schema).is_valid, values))


def assert_no_tighter(before, after, is_equal, values):
    old, new = verdicts(before, values), verdicts(after, values)
    for value, was_valid, is_valid in zip(values, old, new, strict=True):
        assert is_valid == was_valid or (is_valid and not is_equal), (before, after, value)


def some_values(random):
    return [generators.value(random) for _ in range(40)] + ["a" * 300, "a" * 700, "b" * 3000]


def test_a_ported_schema_is_never_tighter_and_equal_unless_it_says_so():
    for seed in range(ROUNDS):
        random = Random(seed)
        schema = awkward_schema(random)
        ported, losses = port_schema(schema)
        assert not [one for one in FaultFinder().faults(ported) if one.effect.is_failure]
        assert_no_tighter(schema, ported, not losses, some_values(random))
        assert port_schema(ported) == (ported, {})


def test_each_single_fix_is_never_tighter_and_equal_if_it_is_sure():
    for seed in range(ROUNDS // 4):
        random = Random(-seed)
        schema, values = awkward_schema(random), some_values(random)
        text = json.dumps(schema, indent=random.choice([None, 2]))
        found = diagnose_for(Source(text, Dialect.JSON))
        for fix in {one.fix for one in found if one.fix and one.engines}:
            assert_no_tighter(schema, json.loads(apply_edits(text, fix.edits)), fix.sure, values)


def test_a_ported_pattern_matches_all_that_it_did():
    for seed in range(ROUNDS * 2):
        random = Random(seed)
        pattern = generators.pattern(random)
        ported, loss = port_pattern(pattern)
        for text in (generators.text(random) for _ in range(30)):
            before, after = (bool(re.search(one or "", text)) for one in (pattern, ported))
            assert before == after or (after and loss), (pattern, ported, text)


def test_a_malformed_schema_gets_a_result_or_a_clear_error():
    for seed in range(ROUNDS):
        random = Random(seed)
        schema = generators.miswired(random, awkward_schema(random))
        value = random.choice([schema, [{"name": "tool", "inputSchema": schema}]])
        source = Source(json.dumps(value), Dialect.JSON)
        diagnose_for(source)
        try:
            ported = port(source)
        except LabError as error:
            assert "Cannot port" not in error.title, value
        else:
            assert json.loads(ported.text) == ported.value
