import json

import pytest

from gbnf_lab.convert.schema.validate import violations
from tests import oracle
from tests.convert.support import check, convert, takes, warnings


def string(**keywords):
    return {"type": "string", **keywords}


def test_length_counts_characters_not_their_spelling():
    check(string(minLength=2, maxLength=2), ["ab", '"\n', "é😀"], ["a", "abc", "\n"])
    gbnf = convert(string(minLength=2)).gbnf
    assert not oracle.accepts(gbnf, r'"\ud83d\ude00"')
    assert oracle.accepts(gbnf, r'"\ud83d\ude00\u00e9"')


def test_lengths_past_the_repeat_limit_stay_exact():
    sizes = {2000: False, 2001: True, 2999: True, 3000: True, 4500: True, 4501: False}
    conversion = convert(string(minLength=2001, maxLength=4500))
    assert {size: takes(conversion, "x" * size) for size in sizes} == sizes


@pytest.mark.parametrize("count", [2**31 - 1, 2**63, 10**300])
def test_enormous_lengths_load(count):
    check(string(maxLength=count), ["", "abc"], [1])
    check(string(minLength=count), [], ["abc"])


@pytest.mark.parametrize(
    ("keywords", "valid", "invalid"),
    [
        ({"pattern": r'^["\\\n]+$'}, ['"\\\n'], ["n", ""]),
        ({"pattern": r"^a|b$"}, ["ax", "xb"], ["xa", "bx"]),
        ({"pattern": r"^\S+$"}, ['é"\x01'], ["a b", "a\tb", "a\xa0"]),
        ({"pattern": "^a.$"}, ["a\t"], ["a\n", "a\r", "a\u2028"]),
        ({"pattern": r"^x\d+$", "maxLength": 3}, ["x1", "x12"], ["x", "x123"]),
        ({"pattern": "^a+@b+$", "minLength": 4, "maxLength": 5}, ["aa@b"], ["a@b", "aaa@bb"]),
        ({"pattern": "Z$", "format": "time"}, ["10:00:00Z"], ["10:00:00+01:00", "Z"]),
        ({"pattern": r"^(?=.*\d)(?!x)\w+$"}, ["a1"], ["x1", "ab"]),
        ({"enum": ["a", "bb", "c"], "pattern": "[ab]", "maxLength": 1}, ["a"], ["bb", "c"]),
        ({"not": {"enum": ["a", "ab"]}}, ["", "b", "abc"], ["a", "ab"]),
        ({"const": 'a"\\\x01é'}, ['a"\\\x01é'], ["a"]),
    ],
)
def test_constraints(keywords, valid, invalid):
    check(string(**keywords), valid, invalid)


def test_an_excluded_string_cannot_return_as_an_escape():
    assert not oracle.accepts(convert(string(**{"not": {"const": "a"}})).gbnf, r'"\u0061"')


def test_dot_all():
    check(string(pattern="^a.$"), ["a\n"], ["a"], dot_all=True)


@pytest.mark.parametrize(
    ("name", "valid", "invalid"),
    [
        ("date", ["2024-02-29", "2000-02-29", "1999-12-31"], ["1900-02-29", "2023-04-31"]),
        ("date-time", ["2024-01-05T23:59:59.25+01:00"], ["2024-01-05T24:00:00Z", "2024-01-05"]),
        ("time", ["08:30:00Z"], ["08:30:00", "8:30:00Z"]),
        ("duration", ["P1Y2DT3H", "PT5M", "P2W"], ["P", "PT", "P1H"]),
        ("email", ["a.b+c@x-y.org"], ["a..b@x.org", "a@", "a b@x.org"]),
        ("idn-email", ["é@é.org"], ["é"]),
        ("hostname", ["a-b.example"], ["-a", "a_b", "a" * 64]),
        ("ipv4", ["0.10.199.255"], ["1.2.3.256", "01.2.3.4"]),
        ("ipv6", ["::", "::1", "1:2:3:4:5:6:7:8", "a::1.2.3.4"], ["1::2::3", "1:2:3:4:5:6:7"]),
        ("uuid", ["123e4567-e89b-12d3-a456-426614174000"], ["123e4567"]),
        ("uri", ["https://u@a.org:80/b%20?c=d#e", "urn:a:b"], ["/b", "http://a b", "a:%2"]),
        ("uri-reference", ["../a", "#b", "", "a:b"], ["a b", "\\"]),
        ("iri", ["http://é.org/ü"], ["é"]),
        ("iri-reference", ["é"], ["é "]),
        ("uri-template", ["/a/{b}{?c,d*}"], ["/a/{b"]),
        ("json-pointer", ["", "/a~1b/0"], ["a", "/~2"]),
        ("relative-json-pointer", ["0#", "1/a"], ["/a"]),
    ],
)
def test_formats(name, valid, invalid):
    check(string(format=name), valid, invalid)


def test_a_length_too_costly_beside_a_format_warns_and_keeps_the_format():
    conversion = convert(string(format="uri", maxLength=8192))
    assert warnings(conversion) == [
        '"maxLength" at #/maxLength is not enforced: it would make the grammar too large.'
    ]
    assert not takes(conversion, "no uri")


LONG_HOST = ".".join(["a" * 63] * 3)


@pytest.mark.parametrize(
    ("name", "valid", "invalid"),
    [
        ("date", ["0001-01-01", "0400-02-29"], ["0000-01-01", "0000-02-29"]),
        ("uri", ["http://[::1]:80/"], ["http://[:::]/", "http://[1.2]/"]),
        ("hostname", [f"{LONG_HOST}.{'b' * 61}", "a.b.c.d.e.f"], [f"{LONG_HOST}.{'b' * 62}"]),
        ("email", ["a" * 64 + "@b.c"], ["a" * 65 + "@b.c", f"{'a' * 64}@{LONG_HOST}"]),
    ],
)
def test_the_edges_of_formats(name, valid, invalid):
    check(string(format=name), valid, invalid)
    failures = [violations(json.dumps(string(format=name)), json.dumps(one)) for one in invalid]
    assert all(failures)


def test_a_length_limit_that_a_pattern_keeps_from_being_enforced_is_warned_of():
    assert "length" in warnings(convert(string(format="email", pattern="org$")))[0]
    check(string(format="email", pattern="org$", maxLength=30), ["a@b.org"], ["a@b.com"])
    check(string(format="email", maxLength=255), ["a@b.org"], ["a" * 65 + "@b.org"])


@pytest.mark.parametrize("counts", [{"maxLength": 2000}, {"minLength": 2000}])
def test_no_count_is_the_limit_itself_which_some_builds_refuse(counts):
    conversion = convert(string(**counts))
    assert "2000" not in conversion.gbnf
    taken = [takes(conversion, "x" * size) for size in (1999, 2000, 2001)]
    assert taken == ([True, True, False] if "maxLength" in counts else [False, True, True])
