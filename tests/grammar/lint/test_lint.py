import pytest
from hypothesis import given, settings

from gbnf_lab.grammar.diagnostics import apply_edits
from gbnf_lab.grammar.lint import lint
from tests import oracle
from tests.grammar.helpers import codes, errors, fixed, judged, language
from tests.strategies import grammars, mutated_grammars


@pytest.mark.parametrize("name", ["json", "json_arr", "chess", "english", "japanese", "list"])
def test_good_samples_are_not_nagged(name):
    assert codes((oracle.SAMPLES / f"{name}.gbnf").read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    "body",
    [
        r'["\\/bfnrt] [\\nrt] [ -~] [!-/:-@] [+-] [-+*/] [a-zA-Z0-9_.-] ["] [^"]* ["]',
        """["'"] ["!?"]""",
        r'[^\n]* "." "\n"',
        '[a-z]+ "s"',
        r'"\"" [^"]* "\""',
        '[0-9]? [0-9]? "x" [0-9]?',
        '"a"{4}? " "{0,4}',
        '"a" . . "z"',
        '[a-z -] [a-z - A-Z] [0-9 -/] "a"{1999} #xyz',
    ],
)
def test_sound_idioms_are_not_nagged(body):
    assert codes(f"root ::= {body}") == []


@pytest.mark.parametrize(
    ("code", "body", "expected"),
    [
        ("suspicious-range", "[A-z]", "[A-Za-z]"),
        ("suspicious-range", "[a - f]+", "[a-f]+"),
        ("suspicious-range", "[^0 -9a- f_]", "[^0-9a-f_]"),
        ("borrowed-notation", '"a" #x20 "b"', '"a" "\\x20" "b"'),
        ("borrowed-notation", '"(" root + root ")" | "1"', '"(" root "+" root ")" | "1"'),
        ("dropped-maximum", '"z"{1,2500}', '"z"{1,1999}'),
        ("suspicious-range", "[*+-/]", r"[*+\x2D/]"),
        ("reversed-range", "[a-Z0]", "[a-zA-Z0]"),
        ("reversed-range", "[+-*/]", r"[+\x2D*/]"),
        ("double-escape", r"[ \\t\\n]", r"[ \t\n]"),
        ("double-escape", r"[\\d]", "[0-9]"),
        ("escaped-hyphen", r'"\\-\-"', r'"\\--"'),
        ("impossible-character", r'"\uD83D\uDC22"', '"🐢"'),
        ("raw-control-characters", r'"{\"" [^"-]+ "\"}"', r'"{\"" [^"\x00-\x1F-]+ "\"}"'),
        ("swallowed-marker", r'[^\n]+ "."', r'[^\n.]+ "."'),
        ("unbounded-whitespace", '(" " | "\\n")+ "a"', '(" " | "\\n"){1,20} "a"'),
        ("trailing-whitespace", '"a" " "+', '"a" " "{1,20}'),
        ("chained-optionals", '("a" "b")? ("a" "b")? ("a" "b")?', '("a" "b"){0,3}'),
        ("borrowed-notation", '"a" ["," root]', '"a" ("," root)?'),
    ],
)
def test_fix(code, body, expected):
    assert fixed(f"root ::= {body}", code) == f"root ::= {expected}"


@pytest.mark.parametrize(
    ("source", "is_flagged"),
    [
        ('root ::= [ab] ab\nab ::= "x"', False),
        ('root ::= [eE]\neE ::= "x"', False),
        ('root ::= [yn] yn\nyn ::= "y" | "n"', False),
        ("root ::= smhd\nsmhd ::= [smhd]", False),
        ('root ::= [ws] "x" ws\nws ::= " "', True),
        ('root ::= "1" [exp]\nexp ::= "e1"', True),
        ('root ::= list\nlist ::= "x" [list]', True),
        ('root ::= "red" | "blue" | ...', True),
        ('root ::= "id" ... | ....', False),
    ],
)
def test_borrowed_notation_needs_evidence(source, is_flagged):
    assert ("borrowed-notation" in codes(source)) == is_flagged


@pytest.mark.parametrize(
    ("count", "lengths", "others"),
    [
        ("{2000}", [2000], [1999, 2001]),
        ("{0,2000}", [0, 1999, 2000], [2001]),
        ("{1999,2000}", [1999, 2000], [1998, 2001]),
        ("{2000,}", [2000, 2001], [1999]),
        ("{40}{50}", [2000], [1999, 2001]),
    ],
)
def test_a_count_at_the_limit_is_noted_and_avoided(count, lengths, others):
    source = f'root ::= "a"{count}'
    assert [(found.code, found.severity) for found in lint(source)] == [("count-at-limit", "note")]
    assert codes(result := fixed(source, "count-at-limit")) == []
    assert judged(result, ["a" * n for n in lengths], ["a" * n for n in others])


def test_merging_and_removing_rules_keeps_comments():
    source = 'root ::= "a" # first\r\nroot ::= "b"\r\nspare ::= "c"\r\n'
    assert fixed(source, "duplicate-rule").startswith(' # first\r\nroot ::= "a" | "b"\r\n')
    assert fixed(source, "unused-rule") == source.removesuffix('spare ::= "c"\r\n')


def test_text_without_a_word_follows_overlaps():
    result = fixed('root ::= [^"aab"]*', "negated-word")
    assert judged(result, ["", "aa", 'ab"aa b'], ["aab", "aaab", "xaabx"])


def test_marker_is_seen_through_rules():
    source = 'root ::= thought end "!"\nthought ::= (char)+\nchar ::= [^#]\nend ::= "</t>"'
    assert judged(fixed(source, "swallowed-marker"), ["a<</t>!"], ["</t>!", "a</t></t>!", "#</t>!"])


def test_only_the_cause_of_never_finishing_is_named():
    source = 'root ::= a\na ::= "x" b\nb ::= "y" b'
    assert [(each.code, source[slice(*each.span)]) for each in lint(source)] == [
        ("never-finishes", "b")
    ]


def test_a_cycle_is_named():
    (found,) = lint('root ::= a | "x"\na ::= b "y"\nb ::= root "z"')
    assert "root → a → b → root" in found.message


def test_hidden_left_recursion_past_the_start_is_a_warning_with_a_fix():
    source = 'root ::= "b" x\nx ::= y x "a" | "a"\ny ::= " "?'
    assert (codes(source), errors(source)) == (["hidden-left-recursion"], [])
    result = fixed(source, "hidden-left-recursion")
    assert language(result, 5)["root"] == language(source, 5)["root"]
    assert codes(result) == []


@settings(max_examples=60)
@given(grammars())
def test_fixes_of_warnings_still_load(source):
    for found in filter(lambda found: found.fix, lint(source)):
        result = apply_edits(source, found.fix.edits)
        assert oracle.loads(result)
        if found.fix.sure:
            assert language(result, 2)["root"] == language(source, 2)["root"]


@settings(max_examples=100)
@given(mutated_grammars())
def test_messages_are_safe_to_print(source):
    for found in lint(source.replace("b", "\x1b")):
        assert "\x1b" not in found.message + (found.fix.title if found.fix else "")
        assert "\n" not in found.message
