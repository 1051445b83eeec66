import json

import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.grammar.diagnostics import Severity, apply_edits
from gbnf_lab.production.engine_report import diagnose_for
from gbnf_lab.production.engines.names import Engine
from tests.production.engines.examples import (
    INTEGER,
    STRING,
    defined,
    pattern,
    record,
    to,
    whole,
)
from tests.real_engines import as_tools

NOTE_TOOLS = as_tools(
    [record(times=INTEGER), record(note=record(body=STRING | {"maxLength": 2000}))],
    ["ring_bell", "add_note"],
)


def check(value, engine=None):
    found = diagnose_for(Source(json.dumps(value), Dialect.JSON), None, engine)
    return [one for one in found if one.severity is not Severity.NOTE]


def fixed(value, diagnostic):
    return json.loads(apply_edits(json.dumps(value), diagnostic.fix.edits))


def test_a_bare_schema_gets_warnings_that_name_the_engines():
    schema = whole(opens=pattern(r"^\d{2}:\d{2}$"))
    dropped, unenforced = check(schema)
    assert (dropped.code, dropped.severity) == ("grammar-dropped", Severity.WARNING)
    assert dropped.pointer == "#/properties/opens/pattern"
    assert dropped.engines == ("llama.cpp@9222", "llama-cpp-python", "ollama")
    assert (unenforced.code, unenforced.engines) == ("not-enforced", ("llama.cpp",))
    assert json.dumps(schema)[slice(*dropped.span)] == '"pattern"'
    assert dropped.fix.sure
    assert fixed(schema, dropped) == whole(opens=pattern("^[0-9]{2}:[0-9]{2}$"))


def test_a_named_engines_failures_are_errors_and_the_others_are_left_out():
    [refused] = check(whole(shelf=pattern("[A-F]")), Engine.B9222)
    assert (refused.code, refused.severity) == ("engine-refused", Severity.ERROR)
    [unenforced] = check(whole(shelf=pattern("[A-F]")), Engine.LLAMA_CPP)
    assert unenforced.severity is Severity.WARNING
    # Anchors let a quote into the string, which is worth it only to end a failure.
    assert (refused.fix.sure, unenforced.fix.sure) == (True, False)


def test_both_constructs_of_one_pattern_are_named_and_the_fix_is_a_guess():
    schema = whole(slug=pattern(r"^(?!-)[a-z\-]{1,12}$"))
    found = check(schema, Engine.B9222)
    assert "lookahead" in " ".join(one.message for one in found)
    assert r"\-" in " ".join(one.message for one in found)
    assert not found[0].fix.sure
    assert fixed(schema, found[0]) == whole(slug=pattern("^[a-z-]{1,12}$"))


def test_required_only_branches_are_offered_as_whole_objects():
    parcel = record(street=STRING, locker=INTEGER)
    schema = whole(parcel=parcel | {"anyOf": [{"required": ["street"]}, {"required": ["locker"]}]})
    [skipped] = [one for one in check(schema) if one.pointer == "#/properties/parcel/anyOf"]
    mended = fixed(schema, skipped)
    branches = mended["properties"]["parcel"]["anyOf"]
    assert branches == [parcel | {"required": [key]} for key in ("street", "locker")]
    assert [one.code for one in check(mended)] == ["key-order"]


def test_a_request_is_judged_for_the_vendored_server_and_names_the_tool():
    request = {"messages": [], "tools": NOTE_TOOLS}
    [warning] = check(request)
    assert (warning.tool, warning.severity) == ("add_note", Severity.WARNING)
    assert warning.pointer == "#/properties/note/properties/body/maxLength"
    assert [one.severity for one in check(request, Engine.B9222)] == [Severity.ERROR]
    [error] = check({"messages": [], "tools": as_tools([record(a=True)])})
    assert (error.severity, len(error.engines)) == (Severity.ERROR, 4)


def test_ollama_is_said_to_enforce_no_tool():
    [warning] = check(NOTE_TOOLS, Engine.OLLAMA)
    assert (warning.code, warning.tool) == ("not-enforced", None)


def test_an_optional_key_that_is_moved_is_named():
    schema = record(number=STRING, po_number=STRING, issued=STRING)
    [moved] = check(schema | {"required": ["number", "issued"]})
    assert (moved.code, moved.pointer) == ("key-order", "#/properties/po_number")


def test_a_keyword_that_nobody_enforces_is_reported_once():
    [warning] = check({"type": "array", "items": STRING, "uniqueItems": True})
    assert (warning.code, len(warning.engines)) == ("not-enforced", 4)


def test_what_only_gbnf_lab_refuses_is_no_error_for_an_engine():
    impossible = whole(a={"type": "string", "enum": [1]})
    assert Severity.ERROR in {one.severity for one in check(impossible)}
    assert Severity.ERROR not in {one.severity for one in check(impossible, Engine.LLAMA_CPP)}


@pytest.mark.parametrize(
    "schema",
    [
        whole(a=STRING | {"enum": ["x", "yy"], "maxLength": 2, "pattern": "^[xy]+$"}),
        whole(a=pattern("^[a-z]{2,4}$") | {"minLength": 1, "maxLength": 4}),
        whole(a=STRING | {"format": "uuid", "minLength": 1, "maxLength": 36}),
        whole(a=INTEGER | {"multipleOf": 1, "maxLength": 3}),
        whole(a={"type": "array", "items": STRING, "minItems": 0, "uniqueItems": False}),
        {"oneOf": [whole(kind={"const": "cat"}), whole(kind={"const": "dog"})], "type": "object"},
        record(kind=STRING) | {"anyOf": [whole(kind={"enum": ["cat"]})]},
        {"oneOf": [whole(a=STRING), whole(b=STRING), STRING]},
        defined(whole(a=to("A") | {"type": "object"}), A=record(next=to("A"))),
        {"allOf": [whole(a=STRING), whole(b=STRING)]},
        defined(
            {"allOf": [to("Base")]},
            Base=whole(parts={"type": "array", "items": to("Part")}),
            Part={"allOf": [to("Base"), whole(name=STRING)]},
        ),
        {"type": "object", "additionalProperties": INTEGER, "propertyNames": STRING},
    ],
)
def test_a_skipped_keyword_that_changes_nothing_gets_no_warning(schema):
    assert check(schema) == []


def test_a_lone_surrogate_is_only_text():
    found = check(record(**{"\ud800": {"enum": ["\ud800"]}}) | {"required": ["\udc00"]})
    assert "#/required" in {one.pointer for one in found}


def test_other_dialects_are_only_linted():
    assert diagnose_for(Source('root ::= "a"\n'), None, Engine.OLLAMA) == []
