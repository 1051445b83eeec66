import json

import pytest
import yaml

from gbnf_lab.constraints.dialects import Dialect, Source, read_source
from gbnf_lab.errors import LabError
from gbnf_lab.production.engines.judging import FaultFinder
from gbnf_lab.production.port.document import port
from gbnf_lab.production.port.patterns import port_pattern
from tests.production.engines.examples import (
    EXAMPLES,
    INTEGER,
    STRING,
    defined,
    pattern,
    record,
    to,
    whole,
)
from tests.real_engines import as_tools

ANY_TEXT = r"([^\n]|\n)*"


def ported(value):
    return port(Source(json.dumps(value), Dialect.JSON))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (r"^INV-\d{4}$", "^INV-[0-9]{4}$"),
        (r"^\w+\.txt$", "^[0-9A-Z_a-z]+[.]txt$"),
        (r"^[\d\-+]$", "^[+0-9-]$"),
        ("^(?:ab|c)+?$", "^(ab|c)+$"),
        ("^a$|^bc$", "^(a|bc)$"),
        ("^https?:\\/\\/", f"^https?://{ANY_TEXT}$"),
        ("^é+$", "^[é]+$"),
        ("^(a*b?)+$", "^(a|b)*$"),
        ("^a{1,300}$", "^(a{1,251}|a{252,300})$"),
        ("[a-z]*", None),
    ],
)
def test_a_pattern_is_rewritten_to_an_equal_one(before, after):
    assert port_pattern(before) == (after, None)


@pytest.mark.parametrize(
    ("before", "after"),
    [("^(?!a)[a-z]$", "^[a-z]$"), (r"^(a)\1$", None), ("^a{1,5000}$", "^a+$"), ("^(a$", None)],
)
def test_a_pattern_that_has_to_be_loosened_says_so(before, after):
    found = port_pattern(before)
    assert found.pattern == after
    assert found.loss


def test_no_engine_is_expected_to_fail_on_a_ported_example():
    for quirk, example in EXAMPLES.items():
        faults = FaultFinder().faults(ported(example.schema).value)
        assert not any(fault.effect.is_failure for fault in faults), quirk


def test_a_text_that_every_engine_takes_stays_as_it_is():
    text = '{ "type": "number",\n\t"maximum": 1.10 }'
    assert port(Source(text, Dialect.JSON)).text == text


@pytest.mark.parametrize("text", ['{"type": "null",} // nothing', "{'type': 'null'}"])
def test_what_is_nearly_json_comes_out_as_json(text):
    assert json.loads(port(Source(text, Dialect.JSON)).text) == {"type": "null"}


def test_a_request_keeps_its_shape_and_each_loosening_is_listed():
    long_note = record(note=record(body=STRING | {"maxLength": 2000}))
    request = {"messages": [], "tools": as_tools([record(a=pattern(r"^\d$")), long_note]), "n": 1}
    result = ported(request)
    tools = as_tools([record(a=pattern("^[0-9]$")), record(note=record(body=STRING))])
    assert result.value == json.loads(result.text) == request | {"tools": tools}
    [loosening] = result.loosenings
    assert loosening.tool == "tool1"
    assert loosening.pointer == "#/properties/note/properties/body/maxLength"


def test_plain_padding_lets_no_quote_into_the_string():
    source = Source(json.dumps(pattern("[A-F]")), Dialect.JSON)
    assert FaultFinder().faults(port(source).value)
    assert FaultFinder().faults(port(source, plain_padding=True).value) == []


def test_a_long_limit_is_kept_as_ranges():
    result = ported(STRING | {"maxLength": 500})
    ranges = [(one.get("minLength"), one["maxLength"]) for one in result.value["anyOf"]]
    assert (ranges, result.loosenings) == ([(None, 250), (251, 500)], ())


def test_definitions_are_moved_to_the_root():
    stops = {"type": "array", "items": defined(to("Stop"), Stop=STRING)}
    assert ported(record(stops=stops)).value == defined(
        record(stops=stops | {"items": to("Stop")}), Stop=STRING
    )


def test_a_reference_to_the_root_becomes_one_to_a_definition():
    node = record(next=to("Root"))
    assert ported(record(next={"$ref": "#"})).value == defined(node, Root=node)


def test_tools_get_their_own_names_for_differing_definitions():
    same, other = (defined(whole(a=to("A")), A=kind) for kind in (STRING, INTEGER))
    renamed = defined(whole(a=to("A2")), A2=INTEGER)
    assert ported(as_tools([same, same, other])).value == as_tools([same, same, renamed])


def test_a_looser_part_does_not_tighten_what_negates_it():
    schema = defined(
        whole(a=to("Short"), b={"type": "string", "not": to("Short")}),
        Short=STRING | {"maxLength": 3000},
    )
    pointers = {one.pointer for one in ported(schema).loosenings}
    assert pointers == {"#/$defs/Short/maxLength", "#/properties/b/not"}


def test_a_neighbouring_file_is_taken_in(tmp_path):
    (tmp_path / "address.json").write_text(json.dumps(whole(town=STRING)))
    (tmp_path / "order.json").write_text(json.dumps(whole(to={"$ref": "address.json"})))
    result = port(read_source(tmp_path / "order.json"))
    assert result.value == defined(whole(to=to("address")), address=whole(town=STRING))


def test_yaml_comes_out_as_yaml():
    result = port(Source("type: string\npattern: '^\\d$'\n", Dialect.JSON))
    assert result.text.startswith("type: string")
    assert yaml.safe_load(result.text) == pattern("^[0-9]$")


@pytest.mark.parametrize("source", [Source('root ::= "a"'), Source('{"a": 1}', Dialect.JSON)])
def test_what_is_no_schema_is_refused(source):
    with pytest.raises(LabError, match=r"Nothing to port|not a schema"):
        port(source)
