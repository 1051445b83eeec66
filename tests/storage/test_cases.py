import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.errors import LabError
from gbnf_lab.storage import cases as module
from gbnf_lab.storage.cases import make_case, read_cases

TEXTS = ['Say "hi", café', "two\nlines", "007"]
CLEAN = tuple(make_case([("text", t)], e) for t, e in zip(TEXTS, ["no", "1.10", None], strict=True))
JSONL = (
    '{"text": "Say \\"hi\\", café", "expect": "no"}\n'
    '{"text": "two\\nlines", "expect": "1.10"}\n{"text": "007"}\n'
)
CSV = 'text,expect\n"Say ""hi"", café",no\n"two\nlines",1.10\n007,\n'
YAML = (
    "- {text: 'Say \"hi\", café', expect: no}\n"
    "- text: |-\n    two\n    lines\n  expect: 1.10\n- text: 007\n"
)
FILES = {
    "a.jsonl": JSONL,
    "blank-lines.ndjson": "\n" + JSONL.replace("}\n", "}\n  \n").replace('"text"', '"Text"'),
    "array.json": "[" + ",\n".join(JSONL.splitlines()) + "]",
    "a.csv": CSV,
    "excel.CSV": 'sep=;\n;;\n Text;EXPECT;\n"Say ""hi"", café";no;\n;;\n"two\nlines";1.10;\n007;;',
    "padded.csv": 'expect, text\nno, "Say ""hi"", café"\n1.10, "two\nlines"\n, 007\n',
    "a.tsv": 'text\texpect\nSay "hi", café\tno\n"two\nlines"\t1.10\n007\t\n',
    "a.yaml": YAML,
    "keyed.yml": "cases:\n" + YAML,
}


def read(folder, name, text):
    (path := folder / name).write_bytes(text.encode())
    return read_cases(path)


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_cases(tmp_path, name):
    assert read(tmp_path, name, FILES[name]) == CLEAN
    assert read(tmp_path, name, "\ufeff" + FILES[name].replace("\n", "\r\n")) == CLEAN


def test_values_stay_as_typed_and_expected_fields_get_types(tmp_path):
    [case] = read(tmp_path, "a.jsonl", '{"n": 1.10, "tags": ["a"], "note": null, "expect": 4}')
    assert (case.variables, case.expected) == ((("n", "1.10"), ("tags", '["a"]'), ("note", "")), 4)
    [case] = read(tmp_path, "a.yaml", "- {a: b, expect: {n: 2.50, id: 007, ok: True, say: no}}")
    assert case.expected == {"n": 2.5, "id": "007", "ok": True, "say": "no"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "text,expect\na,b\nHello, you,c\n", "a.csv:3: this row has 3 cells"),
        ("a.csv", "My cases\ntext,expect\na,b\n", "The first row must be the header"),
        ("a.csv", 'text,expect\n"a,b\nc,d\n', "a.csv:2: not valid CSV"),
        ("a.csv", "text,Text\na,b\n", '"text" is given twice'),
        ("a.csv", "text,expect\n", "holds no cases"),
        ("a.jsonl", '{"text": "a"}\n\n{"text": b}\n', "a.jsonl:3: "),
        ("a.jsonl", '"a"\n', "A case is one JSON object on a line"),
        ("a.jsonl", '{"expect": ' + "[" * 20 + "]" * 20 + "}", "more than 16 levels"),
        ("a.jsonl", '{"expect": ' + "[" * 100_000, "a.jsonl:1: "),
        ("a.yaml", "- text: Order #12 is late", 'a.yaml:1: text is cut short at "#12 is late"'),
        ("a.yaml", "- just text", "write each case as"),
        ("a.xlsx", "", "ends in one of .jsonl"),
        ("a.jsonl", "{}\n" * 6, "over the limit of 5 cases"),
    ],
    ids=lambda value: value[:24],
)
def test_errors_give_the_place_and_the_cause(tmp_path, monkeypatch, name, text, message):
    monkeypatch.setattr(module, "MAX_CASES", 5)
    with pytest.raises(LabError, match=re.escape(message)):
        read(tmp_path, name, text)


@settings(max_examples=100)
@given(
    st.sampled_from(list(FILES)),
    st.lists(st.tuples(st.integers(0, 120), st.text("\n\r\t ,;:-[]{}&*!|'\"#\\\0a0")), max_size=4),
)
def test_a_damaged_file_loads_or_gives_a_message(tmp_path_factory, name, damage):
    text = FILES[name]
    for at, noise in damage:
        text = text[:at] + noise + text[at + 1 :]
    with contextlib.suppress(LabError):
        assert read(tmp_path_factory.getbasetemp(), name, text)
