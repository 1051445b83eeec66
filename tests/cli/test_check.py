"""`check` on what people bring from production."""

import json
import shlex

import pytest

from tests.production.samples import ASK, CASES, COLOUR, TOOL, case, chat

PET = r"""root ::= "{\"pet\":" word "}"
word ::= "\"" [^"\\\n]+ "\""
"""
RECEIVED = '\nroot ::= "{"pet":" word "}"\nword ::= """ [^"\\\n]+ """\n'
PYDANTIC = "from pydantic import BaseModel\n\n\nclass Ticket(BaseModel):\n    seat: str\n"
ZOD = 'import { z } from "zod";\nexport const Ticket = z.object({ seat: z.string() });\n'
B9222 = "llama.cpp@9222"


def rows(result):
    return [one for one in result.json["diagnostics"] if one["severity"] != "note"]


def at(text, row):
    return text.splitlines()[row["line"] - 1][row["column"] - 1 :]


@pytest.mark.parametrize(
    ("name", "tool", "pointer", "code"),
    [
        ("digit-class", None, "#/properties/opens/pattern", "grammar-dropped"),
        ("lookahead", None, "#/properties/slug/pattern", "grammar-dropped"),
        ("unanchored", None, "#/properties/shelf/pattern", "engine-refused"),
        ("invoice-request", None, "#/properties/number/pattern", "grammar-dropped"),
        (
            "tools-request",
            "add_note",
            "#/properties/note/properties/body/maxLength",
            "grammar-dropped",
        ),
        ("misplaced-request", None, "#/response_format/schema", "schema-ignored"),
        ("responses-request", None, "#/text/format/schema", "schema-ignored"),
    ],
)
def test_an_engines_failure_is_a_warning_until_that_engine_is_named(
    lab, file, name, tool, pointer, code
):
    text = (CASES / f"{name}.json").read_text()
    for flags, severity, status in (((), "warning", 0), (("--engine", B9222), "error", 1)):
        result = lab("check", file("a.json", text), "--json", *flags)
        row = next(one for one in rows(result) if one["code"] == code)
        assert (result.status, row["severity"]) == (status, severity)
        assert (row["tool"], row["pointer"], B9222 in row["engines"]) == (tool, pointer, True)
        assert at(text, row).startswith(f'"{pointer.rpartition("/")[2]}"')
    assert lab("check", "a.json", "--fix", "--unsafe-fixes", "--engine", B9222).status == 0


@pytest.mark.parametrize(
    ("name", "pointer"),
    [
        ("required-only", "#/properties/parcel/anyOf"),
        ("typeless", "#/properties/payload"),
        ("invoice-request", "#/properties/po_number"),
    ],
)
def test_what_an_engine_bends_is_named(lab, name, pointer):
    result = lab("check", CASES / f"{name}.json", "--json")
    assert result.status == 0 and pointer in [row["pointer"] for row in rows(result)]


def test_definitions_are_moved_to_the_root(lab, file):
    file("a.json", json.dumps(case("defs-not-at-root")))
    assert "#/properties/stops/items/$defs" in lab("check", "a.json").out
    assert lab("check", "a.json", "--fix").status == 0
    assert lab("match", "a.json", "--text", '{"stops": ["a"]}').status == 0
    assert lab("match", "a.json", "--text", '{"stops": [1]}').status == 1


def test_a_printed_dict_shows_its_real_fault(lab):
    result = lab("check", CASES / "python-dict-schema.json")
    assert result.status == 1 and "#/$defs/Room" in result.out


def test_an_example_is_no_schema_and_a_sure_fix_leaves_it(lab, file, tmp_path):
    result = lab("check", file("a.json", text := '{"lamp": {"timer": null}}'), "--fix", "--json")
    assert [(row["code"], row["sure"]) for row in rows(result)] == [("not-a-schema", False)]
    assert (tmp_path / "a.json").read_text() == text


def test_a_schema_that_no_engine_reads_is_an_error_and_is_moved(lab, file, tmp_path):
    file("a.json", json.dumps({"messages": ASK, "extra_body": {"guided_json": COLOUR}}))
    assert "Every engine ignores" in (result := lab("check", "a.json")).out and result.status == 1
    assert lab("check", "a.json", "--fix").status == 0
    assert (
        json.loads((tmp_path / "a.json").read_text())["response_format"]
        == chat()["response_format"]
    )


def test_the_place_that_llama_cpp_python_reads_is_asked_for_and_left_alone(lab, file, tmp_path):
    flags = file("a.json", json.dumps(chat())), "--engine", "llama-cpp-python"
    assert lab("check", *flags).status == 1
    assert lab("check", *flags, "--fix", "--unsafe-fixes").status == 0
    lab("check", "a.json", "--fix")
    wrapper = json.loads((tmp_path / "a.json").read_text())["response_format"]
    assert wrapper == {"type": "json_object", "schema": COLOUR}


def test_gbnf_in_a_request_is_checked_and_repaired_in_its_place(lab, file, tmp_path):
    text = json.dumps(
        {"prompt": "🙂", "grammar": 'root ::= "🙂\\n" my_rule\nmy_rule ::= "a"'}, indent=1
    )
    assert at(text, rows(lab("check", file("a.json", text), "--json"))[0]).startswith("_rule\\n")
    assert lab("check", "a.json", "--fix").status == 0
    assert lab("match", "a.json", "--text", "🙂\na").status == 0
    assert json.loads((tmp_path / "a.json").read_text())["prompt"] == "🙂"


def test_gbnf_beside_tools_is_refused(lab, file):
    body = {"messages": ASK, "tools": [TOOL], "grammar": 'root ::= "a"'}
    assert 'both "grammar" and "tools"' in lab("check", file("a.json", json.dumps(body))).out


def test_a_curl_command_is_pointed_into_without_showing_its_key(lab, file, tmp_path):
    body = shlex.quote(json.dumps(chat(case("unanchored"), user="it's")))
    text = f"curl -H 'Authorization: Bearer sk-secret' -d {body} -u me:sk-secret http://h\n"
    result = lab("check", file("a.sh", text), "--fix", "--unsafe-fixes")
    assert "shelf" in result.out and "sk-secret" not in result.out + result.err
    assert at(text, rows(lab("check", "a.sh", "--json"))[0]).startswith('"pattern"')
    assert (tmp_path / "a.sh").read_text() == text


@pytest.mark.parametrize("name", ["server.log", "output.txt"])
def test_a_log_gives_its_one_true_fault(lab, file, tmp_path, name):
    text = (CASES / "server.log").read_text()
    (row,) = lab("check", file(name, text), "--fix", "--unsafe-fixes", "--json").json["diagnostics"]
    assert (row["line"], at(text, row)[:2], row["pointer"]) == (16, "\\d", "#/properties/opens")
    assert (tmp_path / name).read_text() == text


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("ticket.py", PYDANTIC, "ticket.py:Ticket"),
        ("ticket.ts", ZOD, "z.toJSONSchema(Ticket)"),
        ("pet.py", f'GRAMMAR = """\n{PET}"""\n', 'r"""'),
        ("quote.py", "G = '''root ::= \"\\\"\" [a-z] \"\\\"\"'''", "another grammar"),
        ("made.py", 'G = f"root ::= {body}"', "put together as it runs"),
        ("quiet.log", "srv  ready\n", "seems to be a log"),
        ("refused.log", "E JSON schema conversion failed:\n", "conversion failed"),
    ],
)
def test_what_is_no_grammar_gets_one_message_and_is_not_written(
    lab, file, tmp_path, name, text, words
):
    result = lab("check", file(name, text), "--fix", "--unsafe-fixes", "--json")
    (row,) = result.json["diagnostics"]
    assert result.status == 1 and words in row["message"]
    assert (tmp_path / name).read_text() == text


def test_a_grammar_that_python_has_eaten_names_the_cause(lab, file, tmp_path):
    result = lab("check", file("a.gbnf", RECEIVED), "--fix", "--unsafe-fixes", "--json")
    assert rows(result)[0]["code"] == "eaten-backslashes"
    assert (tmp_path / "a.gbnf").read_text() == RECEIVED
    doubled = PET.replace("\\", "\\\\")
    for sound in (f'G = r"""{PET}"""', f"G = '''{doubled}'''"):
        assert lab("check", file("sound.py", sound)).status == 0


def test_diff_shows_the_fixes_and_writes_nothing(lab, file, tmp_path):
    result = lab("check", file("a.gbnf", text := 'root ::= a_b\na_b ::= "x"'), "--diff")
    assert result.status == 1 and (tmp_path / "a.gbnf").read_text() == text
    assert result.out.startswith("--- a.gbnf\n") and "+root ::= a-b\n" in result.out


def test_a_guess_is_made_only_when_asked_for(lab, file):
    file("a.json", json.dumps(case("lookahead")))
    assert "(?!-)" not in added(lab("check", "a.json", "--diff", "--unsafe-fixes").out)
    assert not (sure := added(lab("check", "a.json", "--diff").out)) or "(?!-)" in sure


def added(patch):
    return "".join(line for line in patch.splitlines()[2:] if line.startswith("+"))
