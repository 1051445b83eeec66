import pytest
from hypothesis import given, settings

from gbnf_lab.grammar.edit.repair import repair
from gbnf_lab.grammar.lint import lint
from tests.grammar.helpers import codes, errors, fixed, judged, language
from tests.strategies import any_grammars, mutated_grammars

DIALECTS = {
    "antlr": (
        "grammar List;\n\n// entry\nlist\n  : '[' ITEM (',' ITEM)* ']'\n  | 'nil'\n  ;\n"
        "fragment LOW : 'a'..'z' ;\nITEM : LOW+ ;\n",
        ["[ab,c]", "nil"], ["[]"],
    ),
    "lark": (
        '%import common.DIGIT\n?start: _pair+\n_pair: /[a-z]\\w*/ "=" DIGIT\n', ["a_1=2"], ["=2"],
    ),
    "peg": ("word <- 'a' tail\ntail -> 'b' / ε\n", ["a", "ab"], ["b"]),
    "fenced": ("```gbnf\nroot\xa0::= “yes” | ‘no’\n```\n", ["yes", "no"], ["“yes”"]),
    "a remark": ('Here is the grammar.\nroot ::= "a"\n', ["a"], [""]),
    "comments": ('-----\nroot ::= "a" /* b */ "c" -- d\n', ["ac"], ["abc"]),
    "operator below": ('root\n  ::= "a" || "b"\n', ["a", "b"], [""]),
    "code points": ("root ::= %x41-43 #x20 [#x30-#x31] 'x'\n", ["B 1x"], ["D 1x", "B #x"]),
    "pattern in a string": (r'root ::= "id-\d+" "\d"{2,2} "\/"', ["id-123/"], ["id-12/"]),
    "unclosed": ('root ::= a | "no\na ::= "yes”\n', ["yes", "no"], ["n"]),
    "start below": ('digit ::= [0-9]\npair ::= digit digit\n', ["12"], ["1"]),
    "option in brackets": ("root ::= 'a' [\",\" root] <b>\nb ::= '!'", ["a!", "a,a!!"], ["a,!"]),
    "two starts": ('a ::= "1"\nb ::= "2"\n', ["1"], ["2"]),
    "typo": ('root ::= vlaue\nvalue ::= [0-9]', ["1"], ["a"]),
    "unwritten rule": ('root ::= "[" items "]"\nitem ::= [0-9]+\n', ["[1]"], ["[]"]),
    "lost parenthesis": ('root ::= "{" (a ("," a)*? "}"\na ::= [a-z]\n', ["{a,b}"], ["{a"]),
    "llama-server's pattern": (r'root ::= "INV-\d"{4,4}', ["INV-2024"], ["INV-1" * 4, "INV-1"]),
    "sign that is text": ('root ::= root + one | one\none ::= "1"', ["1+1"], ["11"]),
    "braces": ('root ::= "a" { "b" }', ["a", "abb"], ["a{b}"]),
    "comma": ('root ::= "a", "b"', ["ab"], ["a,b"]),
    "lone semicolon": ('root ::= a ;\na ::= "x"\n', ["x"], ["x;"]),
    "reversed count": ('root ::= "a"{3,2}', ["aa"], ["a"]),
    "name at the margin": ('root ::= "a"\nb "c"\nb ::= "b"', ["abc"], ["a"]),
    "json in single quotes": (
        "root ::= '{' ws\n  '\"a\"' ':' string // value\n  '}'\nstring ::= '\"' [^\"\\\\]* '\"'\n",
        ['{ "a":"x"}'], ["{}"],
    ),
    "leading bars": ('root ::=\n  | "a"\n  | "b"\n', ["a", "b"], [""]),
    "trailing bars": ('root ::=\n  "a" |\n  b |\nb ::= "b" |\nc ::= "c"', ["a", "b", ""], ["c"]),
    "regex habits": (
        r'root ::= (?:\d{,2}) "\." [\w.-]+? "\s*" [\^\/] "\u{1F422}" "\(\'"',
        ["1.a-b  ^🐢('"], ["1. ^🐢('"],
    ),
    "shorthand beside a hyphen": (r"root ::= [\s-z] [\S]", ["-a", "za"], ["aa", "z "]),
    "meant backslashes": (r'root ::= "\begin" "\u" "\b"', ["\\begin\\u\b"], []),
    "unescaped marks": (
        'root ::= """ char* """\nchar ::= [^"\\] | esc\nesc ::= "\\" "n"\n', ['"a\\n"'], ['"\\"'],
    ),
    "unescaped quotes around a class": (
        'root ::= """ [^"]+ """ "!"', ['"hi"!'], ['""!', '"a"b"!'],
    ),
    "backslash in single quotes": ("root ::= '\\' 'n' | '\\'' | '\\\\'", ["\\n", "'", "\\"], []),
    "colliding names": ('root ::= a_b a-b\na_b ::= "1"\na-b ::= "2"\n', ["12"], ["11", "22"]),
    "mismatched names": (
        'Root ::= Item list_end größe\nitem ::= "1"\nlist-end ::= "2"\ngröße ::= "3"', ["123"], [],
    ),
    "backslash that shifts the quotes": (r'root ::= ("\" | "_") ")"', ["\\)", "_)"], ["_"]),
    "decorated names": ('root ::= $a json.b\n$a ::= "1"\njson.b ::= "2"', ["12"], []),
    "bare terminals": ("root ::= (0 | 1) true", ["0true"], ["2true"]),
    "spelled ranges": (
        """root ::= ('0' | '1' | ... | '9') 'a'-'c' "ok"i ~[x]""", ["5bOky"], ["xxxaoky", "5bokx"],
    ),
    "one line": ('root ::= a b; a ::= "1"; b ::= "2";', ["12"], ["1"]),
    "open group": ('root ::= ("a" | b\nb ::= "b")\n', ["a", "b"], []),
    "escaped whole": (r'"root ::= a\na ::= \"x\""', ["x"], []),
    "doubled backslashes": (
        r'root ::= "\\"k\\":" gap "\\"" [^"\\\\]* "\\""' + "\n" + r"gap ::= [\\t]?",
        ['"k":\t"v"'], ['"k":t"v"', '"k":"\\"'],
    ),
    "escaped quotes": (r'root ::= \"a\" | b' + "\n" + r'b ::= \"\\\"\"', ["a", '"'], ["\\"]),
    "sound backslashes": (r'root ::= "\\" a_b "\\"' + '\na_b ::= "n"', ["\\n\\"], []),
    "format string": ('root ::= "{{" [0-9]{{1,2}} "}}"', ["{12}"], ["{{1}}", "{123}"]),
    "doubled count": ('root ::= "{" [0-9]{{2}} "}}"', ["{12}}"], ["{1}}"]),
    "joined lines": ('root ::= "a" \\\n  "b"\n', ["ab"], ["a"]),
    "large counts": ('root ::= ("a" "b"?){2100}', ["a" * 2100], ["a" * 2099]),
    "empty loops": ('root ::= "a"*+ gap* "."\ngap ::= | " "', ["aa  .", "."], []),
    "any character but": (
        'root ::= (!stop .)+ (!"^" .) ![^a-c] .\nstop ::= "\\n" # end\n',
        ["xy!b"], ["\n!b", "x^b", "x!d"],
    ),
    "quotes without backslashes": (
        'root ::= ""pet_name": " ""a b"" "("x")" "say "hi""\nx ::= "1"',
        ['"pet_name": "a b"(1)say "hi"'], [],
    ),
    "one quote too many": ('root ::= ""k" gap ":"\ngap ::= " "', ["k :"], []),
    "json taken for granted": (
        'root ::= "{\\"a\\":" object "," json_value string "}"\nstring ::= "s"\n',
        ['{"a":{"b": [1e3, {}, "c"]},nulls}'], ['{"a":[],nulls}', '{"a":{s:1},1s}'],
    ),
    "set that spells a rule": ("root ::= [ab] ab 'x'\nab ::= 'y'", ["byx"], ["yyx"]),
    "indirect recursion": (
        'root ::= sum | call | "x"\nsum ::= root "+" root\ncall ::= (root | "f") "()"\n',
        ["x+f()()+x"], ["f", "x+"],
    ),
}  # fmt: skip
# Warnings about what the author wrote, which an error may hide.
REVEALED = ("raw-control-characters", "unbounded-whitespace")
# These can be read in more than one way.
GUESSES = {
    "lark", "peg", "a remark", "json in single quotes", "trailing bars", "regex habits",
    "meant backslashes", "unescaped marks", "backslash that shifts the quotes", "bare terminals",
    "open group", "one quote too many", "json taken for granted", "two starts", "typo",
    "unwritten rule", "lost parenthesis", "llama-server's pattern", "sign that is text", "braces",
    "comma", "lone semicolon", "reversed count", "name at the margin",
}  # fmt: skip


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("name", DIALECTS)
def test_repairs(name, newline):
    source, accept, reject = DIALECTS[name]
    text = repair(source.replace("\n", newline)).text
    if name in GUESSES:
        assert any(found.fix and not found.fix.sure for found in errors(text))
        text = repair(text, unsafe=True).text
    else:
        assert set(codes(text)) <= {*codes(source), *REVEALED}
    assert judged(text, accept, reject)
    if "\n" in source:
        assert not {"\r", "\n"} & set(text.replace(newline, ""))


@pytest.mark.parametrize("gap", ["[ \t\n]", "[\n\r ]", '[^\ra-z"]', '"\n"'])
def test_keeps_a_real_line_break_in_a_terminal(gap):
    source = f"root ::= a_b {gap}{{1,2}} a_b\na_b ::= [a-z]\n"
    assert {found.code for found in errors(source)} == {"invalid-name"}
    assert repair(source).text == source.replace("_", "-")
    assert judged(repair(source).text, ["a\nb"], ["ab"])


@pytest.mark.parametrize("rest", ["b::=[0-9]", 'b ::= "]"', "# see b]"])
def test_closes_a_class_that_ran_into_the_next_line(rest):
    assert repair(f"root := [a-z\n{rest}\n", unsafe=True).text == f"root ::= [a-z]\n{rest}\n"


def test_only_points_at_a_class_in_quotes():
    source = 'root ::= "id-[0-9]+" | "<[^>]*>" | "[1-5]" | "[^1]" | "[" "a-z" "]" | \'x\''
    text = repair(source).text
    assert text == source.replace("'", '"')
    assert [text[slice(*found.span)] for found in lint(text)] == ["[0-9]", "[^>]*"]


def test_keeps_comments_and_layout():
    source = "# top\nroot  ::=  a_b   # why\n\na_b ::= a_b 'x' | # more\n  'y' # last\n"
    expected = '# top\nroot  ::=  a-b   # why\n\n# more\na-b ::= "y" ("x")* # last\n'
    assert repair(source).text == expected


def test_reports_each_fix_in_order():
    titles = [fix.title for fix in repair("root := 'a' vlaue\nvalue ::= [0-9]", unsafe=True).fixed]
    assert (len(titles), titles[0], titles[-1]) == (3, "Write ::=", "Rename to value")


@pytest.mark.parametrize(
    "source",
    [
        'root ::= step-1 step-2\nstep-1 ::= "a"',
        'root ::= root "a"',
        "root ::= /(?=a)b/",
        "root ::= /yes/i",
        r"root ::= [\p{L}]",
        'root ::= { "key": "value" }',
        'root ::= "a | b',
        "Just some words.",
        'root ::= "a" {tools}',
        'root ::= "I see " object',
        'root ::= (!"end" .)*',
        'root ::= !"a" .*',
        'root ::= !stop .\nstop ::= "a" | "b"',
        'root ::= "a"\n}',
    ],
)
def test_leaves_what_is_unclear(source):
    assert repair(source, unsafe=True) == (source, [])
    assert errors(source)


@settings(max_examples=150)
@given(mutated_grammars())
def test_only_changes_what_does_not_load(source):
    text, fixes = repair(source, unsafe=True)
    assert (text == source) == (not fixes)
    assert errors(source) or text == source


@settings(max_examples=120)
@given(any_grammars().filter(errors))
def test_removing_left_recursion_keeps_the_language(source):
    text = repair(source).text
    before, after = language(source, 2), language(text, 2)
    assert all(before[name] == after[name] for name in before.keys() & after)
    if not errors(text):
        assert not {"unused-rule", "empty-repeat"} & (set(codes(text)) - set(codes(source)))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('root ::= "" | "{" root "}" | root root', 'root ::= ("{" root "}")*'),
        ('root ::= "" | "a" | root gap root\ngap ::= "-"?', None),
        ('root ::= root "a"? "b"* | "c"', 'root ::= "c" ("a" | "b")*'),
        ('root ::= sum | "1"\nsum ::= root "+1"\n', 'root ::= "1" ("+1")*\n'),
    ],
)
def test_a_fix_adds_no_warning(source, expected):
    text = fixed(source, "left-recursion")
    assert codes(text) == []
    assert language(text, 4)["root"] == language(source, 4)["root"]
    assert expected in (text, None)


def test_leaves_json_without_quotes_alone():
    source = 'root ::= {"name": string, "age": number}\n'
    assert repair(source) == (source, [])


def test_the_backslashes_of_a_windows_path_are_doubled():
    source = r'root ::= "C:\data\temp\w"'
    assert repair(source).text == source
    assert repair(source, unsafe=True).text == r'root ::= "C:\\data\\temp\\w"'
