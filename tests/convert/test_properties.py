"""Random schemas and patterns, judged by `jsonschema`, `re` and llama.cpp."""

import itertools
import json
import re
from random import Random

import pytest
from jsonschema import Draft202012Validator

from gbnf_lab.convert.regex.convert import convert_regex
from gbnf_lab.convert.result import SchemaOptions
from gbnf_lab.convert.schema.convert import convert_schema
from gbnf_lab.convert.schema.meaning.formats import FORMATS
from gbnf_lab.convert.schema.validate import violations
from gbnf_lab.grammar.analysis.sample import samples
from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.grammar.lint import lint
from gbnf_lab.grammar.load import load
from tests import oracle
from tests.convert import generators
from tests.convert.support import convert, takes, warnings


def attempt(converter, source, **options):
    """The conversion, or None after a refusal that points into the source."""
    try:
        return converter(source, SchemaOptions(**options))
    except GrammarError as error:
        start, end = error.diagnostics[0].span
        assert 0 <= start <= end <= len(source)
        return None


def key_orders(value):
    if isinstance(value, list):
        return map(list, itertools.product(*map(key_orders, value)))
    if not isinstance(value, dict):
        return [value]
    return (
        dict(zip(keys, values, strict=True))
        for keys in itertools.permutations(value)
        for values in itertools.product(*(key_orders(value[key]) for key in keys))
    )


@pytest.mark.parametrize("open_objects", [False, True])
def test_samples_are_valid_unless_there_was_a_warning(open_objects):
    checked = 0
    for seed in range(80):
        source = json.dumps(generators.schema(Random(seed)))
        conversion = attempt(convert_schema, source, open_objects=open_objects)
        if conversion and not warnings(conversion):
            for sample in samples(load(conversion.gbnf), 4, seed):
                assert violations(source, sample) == [], (source, sample)
            checked += 1
    assert checked > 60


def test_llama_cpp_takes_exactly_the_valid_values():
    for seed in range(100, 200):
        random = Random(seed)
        schema = generators.schema(random)
        conversion = attempt(convert_schema, json.dumps(schema), open_objects=True)
        for value in (generators.value(random) for _ in range(10)):
            is_taken = bool(conversion) and any(takes(conversion, v) for v in key_orders(value))
            if Draft202012Validator(schema).is_valid(value):
                assert is_taken, (schema, value)
            else:
                assert not is_taken or warnings(conversion), (schema, value)


def test_patterns_mean_what_they_mean_to_re():
    for seed in range(120):
        random = Random(seed)
        pattern = generators.pattern(random)
        whole = attempt(convert_regex, pattern)
        anywhere = convert({"pattern": pattern})
        for text in (generators.text(random) for _ in range(10)):
            is_match = bool(whole) and oracle.accepts(whole.gbnf, text)
            assert is_match == bool(re.fullmatch(pattern, text)), (pattern, text)
            assert takes(anywhere, text) == bool(re.search(pattern, text)), (pattern, text)


def test_damaged_input_is_refused_or_gives_a_grammar_that_loads():
    for seed in range(120):
        random = Random(seed)
        schema = generators.schema(random)
        for converter, source in [
            (convert_schema, generators.mutated(random, json.dumps(schema))),
            (convert_schema, json.dumps(generators.miswired(random, schema))),
            (convert_regex, generators.mutated(random, generators.pattern(random))),
        ]:
            conversion = attempt(converter, source)
            assert conversion is None or oracle.loads(conversion.gbnf), source


def test_every_format_is_lint_clean_and_samples_as_valid():
    schema = {"properties": {name: {"type": "string", "format": name} for name in FORMATS}}
    source = json.dumps(schema | {"required": list(FORMATS)})
    gbnf = convert(source).gbnf
    assert lint(gbnf) == []
    assert [violations(source, sample) for sample in samples(load(gbnf), 5, 1)] == [[]] * 5
