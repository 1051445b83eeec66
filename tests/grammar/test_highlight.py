from gbnf_lab.grammar.syntax.highlight import highlight


def parts(line):
    return [(line[start:end], kind) for start, end, kind in highlight(line)]


def test_every_kind():
    assert parts(r'a ::= "#é\n" | ([^"] b){1,2} !<[3]> # "note"') == [
        ("a", "definition"),
        ("::=", "operator"),
        ('"#é', "string"),
        (r"\n", "escape"),
        ('"', "string"),
        ("|", "operator"),
        ("(", "operator"),
        ('[^"]', "class"),
        ("b", "reference"),
        (")", "operator"),
        ("{1,2}", "repeat"),
        ("!<[3]>", "token"),
        ('# "note"', "comment"),
    ]


def test_an_unfinished_string_runs_to_the_end_of_the_line():
    assert parts('@ b "c # d') == [("b", "reference"), ('"c # d', "string")]
