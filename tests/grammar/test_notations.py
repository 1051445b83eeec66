import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.grammar.edit.repair import repair
from gbnf_lab.grammar.lint import lint
from tests.grammar.helpers import codes, judged

SURE = {
    "textbook": (
        "BNF",
        "<expr> ::= <term> + <expr> | <term>\n<term> ::= <factor> * <term> | <factor>\n"
        '<factor> ::= "(" <expr> ")" | <digit>\n<digit> ::= "0" | "1" | "2"\n',
        ["1+2", "(1+2)*0"], ["12", "1+"],
    ),
    "no quotes": (
        "BNF",
        "<e> ::= <e>+<t> | <t>\n<t> ::= (<e>) | -<t> | <d>\n<d> ::= 0 | 1 | ... | 9\n",
        ["1+(5+-9)"], ["15", "(1", "1+."],
    ),
    "names with spaces": (
        "BNF",
        "<sum> ::= <sum> '+' <one digit>\n      | <one digit>\n<one digit> ::= '0' | '1'\n",
        ["1+0+1"], ["1+"],
    ),
    "extended": (
        "BNF",
        '# a list\n<list> ::= <item> ("," <item>)* [ "." ] { "!" }\n<item> ::= [a-z]+ | <empty>\n',
        ["ab,,c.!!", ""], ["a..", "(a)"],
    ),
    "arrows": (
        "BNF", "E -> E + T | T\nT -> T * F | F\nF -> ( E ) | id\n", ["id+(id*id)"], ["idid"],
    ),
    "empty": ("BNF", "S → a S b | ε\n", ["", "aabb"], ["abb"]),
    "number": ("ABNF", 'root = 1*DIGIT ["." 1*DIGIT]\n', ["42", "4.25"], ["", "4.", "a"]),
    "counts": (
        "ABNF", 'a = 2b *2"-" 2*3(b / "_") *b\nb = %x30-31\n',
        ["01__", "01--_0_11"], ["0__", "01---__", "01____"],
    ),
    "case": (
        "ABNF",
        'Line = verb sp %s"Ok" %d33.33 ; first\n   CRLF\n'
        'VERB = "get"\nverb =/ "\\" / %b1000001\n',
        ["GeT Ok!!\r\n", "\\ Ok!!\r\n", "A Ok!!\r\n"], ["get ok!!\r\n", "a Ok!!\r\n"],
    ),
    "core rules": ("ABNF", "pair = ALPHA HEXDIG\n", ["zF", "Za"], ["zg"]),
    "iso": (
        "EBNF",
        '(* signed *)\nnumber = [ "-" ], digit, { digit }, [ ".", digit, [ digit ] ] ;\n'
        'digit = "0".."9" ;\n',
        ["7", "-12.50"], ['"7', "1.", "1.234"],
    ),
    "iso, bottom up": (
        "EBNF",
        'digit excluding zero = "1" | "2" ;\ndigit = "0" | digit excluding zero ;\n'
        "code = digit excluding zero, 2 * digit, { '\"' }-, digit - \"1\" ;\n",
        ['100"2', '212""0'], ['000"2', "1002", '100"1'],
    ),
    "wirth": (
        "EBNF", 'list = "[" [ item { "," item } ] "]" .\nitem = "a" … "c" | list .\n',
        ["[]", "[a,[c]]"], ["[a,]", "[]x"],
    ),
    "hyphen as a range": ("EBNF", 'n = d, d ;\nd = "0" - "9" ;\n', ["59"], ["5-"]),
    "parses as GBNF": ("ABNF", "root ::= 1*DIGIT\n", ["42"], ["", "a"]),
    "stops that parse": ("EBNF", 'a ::= "x" b .\nb ::= "y" .\n', ["xy"], ["xy.."]),
    "stops alone": ("EBNF", 'a = "x" b .\nb = "y" .\n', ["xy"], ["xy..", "xy."]),
    "w3c": (
        "EBNF",
        "[1] Doc ::= Word (#x20 Word)*\n[2] Word ::= (Char - [Q\\])+ /* capitals */ '!'?\n"
        "[3] Char ::= [#x41-#x5C]\n",
        ["AB! C["], ["#", "x", "Q", "\\"],
    ),
    "no root": ("EBNF", 'n ::= d { d } [ "." ]\nd ::= [0-9]\n', ["12.", "1"], ['1"']),
}  # fmt: skip
GUESSED = [
    ("BNF", "<s> ::= if <c> then <c>\n<c> ::= x"),
    ("BNF", '<n> ::= <d> +\n<d> ::= "1"'),
    ("BNF", "<a> ::= [ <b> ]\n<b> ::= x"),
    ("BNF", '<a> ::= ( <a> ) | "x"'),
    ("BNF", "<n> ::= <digit> <digit>"),
    ("BNF", "S -> aSb | c"),
    ("ABNF", 'answer = "yes" / "no"'),
    ("ABNF", "date = 4DIGIT\ntime = 2DIGIT"),
    ("EBNF", 'line = "a", "\\n" ;'),
    ("EBNF", 'object ::= { pair }\npair ::= "a"'),
]
UNTRANSLATABLE = [
    ("ABNF", "a = 1*<any letter>", "description in words"),
    ("ABNF", "a = %x110000 1*b", "%x110000"),
    ("EBNF", "a = ? white space ?, b ;\nb = 'x' ;", "description in words"),
    ("EBNF", 'a = word - "if" ;\nword = { "i" | "f" } ;', "single characters"),
    ("EBNF", 'a = a - "x" ;', "single characters"),
    ("EBNF", 'a = "x", { "y" ;', "not closed"),
    ("EBNF", "root = " + "[ " * 500 + '"x" ;', "nest too deeply"),
    ("EBNF", 'start ::= "a" #"[0-9]+" "b";', "KBNF"),
    ("BNF", "<a> ::= red | green | ...", "not between two characters"),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("name", SURE)
def test_is_translated_by_its_own_rules(name, newline):
    notation, source, accept, reject = SURE[name]
    source = source.replace("\n", newline)
    assert [found.message for found in lint(source)] == [f"This is {notation}, not GBNF."]
    assert repair("\ufeff" + source).text == (text := repair(source).text)
    assert judged(text, accept, reject)
    assert codes(text) == []
    assert not {"\r", "\n"} & set(text.replace(newline, ""))


@pytest.mark.parametrize(("notation", "source"), GUESSED)
def test_what_reads_in_two_ways_is_a_guess(notation, source):
    (found,) = lint(source)
    assert f"This is {notation}, not GBNF. It is unclear whether" in found.message
    assert repair(source) == (source, [])
    assert "other-notation" not in codes(repair(source, unsafe=True).text)


@pytest.mark.parametrize(("notation", "source", "reason"), UNTRANSLATABLE)
def test_what_gbnf_cannot_say_is_left(notation, source, reason):
    (found,) = lint(source)
    assert f"This is {notation}" in found.message
    assert reason in found.message
    assert repair(source, unsafe=True) == (source, [])


def test_comments_are_kept():
    source = "; top\na = 1*b ; beside\n; before\nb = %x30\n; last"
    expected = 'root ::= a\n# top\n# beside\na ::= b+\n# before\nb ::= "0"\n# last\n'
    assert repair(source).text == expected


@settings(max_examples=150)
@given(st.sampled_from(list(SURE.values())), st.data())
def test_a_damaged_source_never_raises(case, data):
    source = case[1]
    start = data.draw(st.integers(0, len(source)))
    added = data.draw(st.text("<>()[]{}|*-.,;=\"'\\\n a1%", max_size=2))
    damaged = source[:start] + added + source[start + data.draw(st.integers(0, 3)) :]
    assert "other-notation" not in codes(text := repair(damaged).text) or text == damaged
