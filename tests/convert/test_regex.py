import pytest

from gbnf_lab.convert.regex.convert import convert_regex
from gbnf_lab.convert.result import SchemaOptions
from gbnf_lab.grammar.diagnostics import GrammarError
from tests import oracle


def gbnf(pattern, **options):
    return convert_regex(pattern, SchemaOptions(**options)).gbnf


@pytest.mark.parametrize(
    ("pattern", "matches", "others"),
    [
        (r"\d{2}-\w+", ["12-a_"], ["12-", "x12-a", "١٢-a"]),
        (r"[\w-.]+|[^]|x[]", ["a-.", "\n"], ["a,", "x]"]),
        (r"[a\]^-]", ["]", "^", "-"], ["b"]),
        (r"\p{Lu}\P{L}", ["É1"], ["é1", "Éa"]),
        (r"\u{1F600}\uD83D\uDE00\x41\cJ\/", ["😀😀A\n/"], ["😀"]),
        (r"a{,2}{", ["a{,2}{"], ["a{"]),
        (r"(?i)straße[^k]", ["STRAßEx"], ["straßeK"]),
        (r"^(?i)ab$", ["aB"], ["a"]),
        (r"[[:upper:]]+", ["AB"], ["a", "["]),
        (r"(a*b?)*", ["", "aabba"], ["c"]),
        (r"(a?b?){0,3}", ["abba"], ["aaaa"]),
        (r"((?!ab).)*", ["ba a"], ["cab"]),
        (r"(?=^.{3}$)\w+(?<!x)", ["abc"], ["ab", "abx"]),
        (r"\w+\b.\B.", ["a  "], ["aa a", "aaa"]),
        (r"(?m)a$\n^b", ["a\nb"], ["ab"]),
        (r"($)+a?", [""], ["a"]),
        (r"(a{50}b){50}", [("a" * 50 + "b") * 50], ["a" * 50 + "b"]),
        (r"(a{0,50}b){50}", ["b" * 50], ["b" * 51]),
        (r"a{2001,}", ["a" * 2001], ["a" * 2000]),
        ("", [""], ["a"]),
    ],
)
def test_language(pattern, matches, others):
    grammar = gbnf(pattern)
    assert [text for text in matches + others if oracle.accepts(grammar, text)] == matches


def test_named_groups_become_rules():
    assert gbnf(r"^(?<area_code>\d{3})-[A-z]$").splitlines() == [
        r'root ::= area-code "-" [A-Z\[\\\]\x5E_`a-z]',
        "area-code ::= [0-9]{3}",
    ]


def test_blank_lines_and_a_bom_are_not_part_of_the_pattern():
    assert gbnf("\ufeffa+\r\n") == gbnf("a+\n") == gbnf("a+") == gbnf("a+\n\n")
    assert gbnf("a\r\nb") == gbnf("a\nb")


def test_dot_all():
    assert oracle.accepts(gbnf(".", dot_all=True), "\n")
    assert not oracle.accepts(gbnf("."), "\n")


@pytest.mark.parametrize(
    ("pattern", "place", "words"),
    [
        (r"(a)b\1", r"\1", "backreference"),
        ("\ufeff(?<n>a)\r\n\\k<n>", r"\k<n>", "backreference"),
        (r"\d(?>a)", "(?>", "atomic"),
        ("a++", "++", "possessive"),
        (r"\d\d(a", "(", "Missing )"),
        (r"\w**", "*", "Multiple repeat"),
        ("a[z-a]", "[z-a]", "backwards"),
        ("a[bc", "[", "no closing"),
        (r"a\h", r"\h", "not a known escape"),
        (r"\p{Nope}", r"\p{Nope}", "not a known class"),
        ("a{99999999999}", "{99999999999}", "9 digits"),
        ("(" * 60, "(", "nest"),
        ("a^b", "a^b", "matches no text"),
        ("(?=.*a.{20}).*(?<=b.{20})", "(?=.*a.{20}).*(?<=b.{20})", "too large"),
    ],
)
def test_refusals_are_located(pattern, place, words):
    with pytest.raises(GrammarError) as raised:
        gbnf(pattern)
    (found,) = raised.value.diagnostics
    assert pattern[found.span.start : found.span.end] == place
    assert words in found.message


@pytest.mark.parametrize(
    ("source", "taken", "refused", "remarks"),
    [
        ("/^[a-z]+$/i\n", "aB", "/ab/i", 0),
        ("/^a.b[/]$/gs", "a\nb/", "A\nb/", 0),
        ("/[a-z]+/", "ab", "/ab/", 1),
        ("/usr/[a-z]+/", "/usr/bin/", "usr/bin", 0),
        ("/users/id", "/users/id", "users", 0),
    ],
)
def test_slashes_enclose_a_literal_but_not_a_path(source, taken, refused, remarks):
    conversion = convert_regex(source, SchemaOptions())
    assert [oracle.accepts(conversion.gbnf, text) for text in (taken, refused)] == [True, False]
    assert len(conversion.diagnostics) == remarks
