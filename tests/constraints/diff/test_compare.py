import json

import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.constraints.diff.compare import Difference, compare
from tests import oracle

SAME = Difference((), (), exact=True)
JSON = (oracle.SAMPLES / "json.gbnf").read_text()


def diff(first, second, **options):
    return compare(Source(f"root ::= {first}"), Source(f"root ::= {second}"), **options)


def schema(value):
    return Source(json.dumps(value), Dialect.JSON)


def test_each_place_where_they_part_gives_one_text_shortest_first():
    found = diff('"maybe" | "yes" | "no" | [0-9]+', '"yes" | "never" | [0-9]{1,3}')
    assert found == Difference(("no", "0000", "maybe"), ("never",), exact=True)
    assert diff('"a" | "b" | "c"', '"d"', most=2).only_first == ("a", "b")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("[0-9] [0-9]*", "[0-9]+"),
        ('("a" "b")* "a"', '"a" ("b" "a")*'),
        ("[^a] | [a]", "."),
        ('"x" | "y" loop\nloop ::= "y" loop', '"x"'),
        ('"a"{1,2500}', '"a"+'),  # llama.cpp drops so large a maximum.
        ('"(" root* ")"', '"(" rest\nrest ::= ")" | root rest'),
        ('"a" root "a" | "b" root "b" | ""', '("b" root "b" | odd)?\nodd ::= "a" root "a"'),
    ],
)
def test_equal_languages_are_proven_equal(first, second):
    assert diff(first, second) == SAME


def test_a_recursive_grammar_can_be_refactored():
    refactored = JSON.replace('("true" | "false" | "null") ws', "word").replace(
        'value\n    ("," ws value)*', '(value "," ws)* value'
    )
    assert refactored.count("word") == refactored.count('(value "," ws)*') == 1
    refactored += '\nword ::= "null" ws | ("fals" | "tru") "e" ws'
    assert compare(Source(JSON), Source(refactored)) == SAME
    found = compare(Source(JSON), Source(refactored.replace('"null" ws', '"null"')))
    assert (found.only_first[0], found.only_second, found.exact) == ('{"":null }', (), True)


def test_a_difference_can_lie_far_in():
    assert diff('"a"{0,999}', '"a"{0,998}') == Difference(("a" * 999,), (), exact=True)
    levels = "".join(f'\nr{n} ::= "(" r{n + 1}? ")"' for n in range(40)) + '\nr40 ::= "()"'
    assert diff('"(" root? ")"', "r0" + levels).only_first == ("(" * 42 + ")" * 42,)


def test_a_search_that_cannot_end_claims_no_proof():
    found = diff('"a" root "a" | "b"?', '"aa" root "aa" | "a" "b"? "a" | "b"?', work=20_000)
    assert found == Difference((), (), exact=False)


def test_samples_find_what_the_search_has_no_work_left_for():
    found = diff('[ab]* "a" [ab]{20} "!"', '[ab]* "a" [ab]{20} "?"', work=20_000)
    assert found.only_first[0].endswith("!")
    assert found.only_second[0].endswith("?")


def test_dialects_mix():
    assert compare(Source(r"[a-c]\d?", Dialect.REGEX), Source("root ::= [abc] [0-9]?")) == SAME
    bounded = [schema({"type": "integer", "minimum": 0, "maximum": top}) for top in (120, 119)]
    assert compare(*bounded) == Difference(("120",), (), exact=True)


def test_one_changed_field_is_found_in_a_large_schema():
    def record(longest):
        fields = {f"field{n}": {"type": ["string", "number", "array"]} for n in range(10)}
        fields["last"] = {"type": "string", "maxLength": longest}
        return schema({"type": "object", "properties": fields, "required": list(fields)})

    found = compare(record(9), record(8), ignore_spacing=True)
    assert json.loads(found.only_first[0])["last"] == "a" * 9
    assert found.only_second == ()


def test_spacing_can_be_ignored_outside_strings_only():
    spaced, tight = r'"[ " item (", " item)* "\n"? "]"', '"[" item ("," item)* "]"'
    item = '\nitem ::= "\\"" [a {}]* "\\""'
    assert diff(spaced + item, tight + item).only_second
    assert diff(spaced + item, tight + item, ignore_spacing=True) == SAME
    found = diff(spaced + item, tight + item.replace("a ", "a"), ignore_spacing=True)
    assert found == Difference(('[" "]',), (), exact=True)


def test_a_filter_uses_up_no_places_and_leaves_no_proof():
    found = diff('"a" | "b" | "cc"', '"d"', most=1, keep=lambda text, _: len(text) > 1)
    assert found == Difference(("cc",), (), exact=False)


def test_token_terminals(model):
    def tokens(first, second):
        return diff(first, second, tokenizer=model.tokenizer)

    assert tokens('<|im_start|> "a"+', '<|im_start|> "a" "a"*') == SAME
    found = tokens('<|im_start|> "a"+', '<|im_start|> "a"*')
    assert found == Difference((), ("<|im_start|>",), exact=True)
    assert tokens("<|im_start|>", "<[1]>").only_first == ()


def test_the_limit_on_work_holds_where_states_grow_without_end():
    found = diff("[^a]?", "([^a] root{0,2})?", ignore_spacing=True, work=100_000)
    assert (found.only_first, found.exact) == ((), False)
    assert found.only_second
