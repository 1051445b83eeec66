def test_texts_of_either_grammar_exit_with_1(lab, file):
    files = file("a.gbnf", 'root ::= "yes" | "no\\n"'), file("b.regex", "yes")
    result = lab("diff", *files)
    assert result.status == 1
    assert result.out.splitlines() == [
        "Only a.gbnf takes:",
        '  "no\\n"',
        "Only b.regex takes: nothing. This is proven.",
    ]
    expected = {"only_first": ["no\n"], "only_second": [], "exact": True}
    assert lab("diff", *files, "--json").json == expected


def test_spacing_counts_unless_it_is_ignored(lab, file):
    files = file("a.json", '{"const": [1]}'), file("b.gbnf", 'root ::= "[  1  ]"')
    assert lab("diff", *files).status == 1
    assert lab("diff", *files, "--ignore-spacing")[:2] == (
        0,
        "Both take the same texts. This is proven.\n",
    )


def test_a_grammar_that_cannot_be_compared_is_named(lab, file):
    good = file("good.gbnf", 'root ::= "a"')
    assert "bad.gbnf:1:10" in lab("diff", good, file("bad.gbnf", "root ::= lost")).err
    result = lab("diff", good, file("b.lark", 'start: "a"'))
    assert result.status == 2
    assert "no GBNF form" in result.err
