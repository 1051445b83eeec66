import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from gbnf_lab.constraints.gbnf.constraint import GbnfConstraint
from gbnf_lab.constraints.protocol import Terminal
from gbnf_lab.diagram.route import NO_ROUTE, text_route, token_route
from gbnf_lab.diagram.terminal import draw_rule
from gbnf_lab.grammar.load import load
from gbnf_lab.grammar.parsing.parser import parse
from gbnf_lab.grammar.syntax.nodes import Span
from tests.strategies import mutated_grammars

LIST = load('root ::= "[" (n | "x"){0,3} "]" | n "!"\nn ::= [0-9]')


def drawn(grammar, width=60, route=NO_ROUTE):
    rows = draw_rule(grammar, grammar.rules["root"], width, route)
    return ["".join(cell.text for cell in row).rstrip() for row in rows]


def lit(route):
    cells = (cell for row in draw_rule(LIST, LIST.rules["root"], 60, route) for cell in row)
    return [cell.text.strip() for cell in cells if cell.is_lit and cell.kind != "rail"]


def test_draws_choices_options_and_loops():
    assert drawn(load('root ::= "a"? ("b" | c){2,}\nc ::= "c"')) == [
        '○─┬───────┬─┬─┬─ "b" ─┬──┬─●',
        '  ╰─ "a" ─╯ │ ╰─ c ───╯  │',
        "            ╰◂ 2+ times ─╯",
    ]


def test_wraps_a_long_sequence():
    assert drawn(load('root ::= "one" "two" "three"'), 24) == [
        '○── "one" ─ "two" ─╮',
        "  ╭───────◂────────╯",
        '  ╰ "three" ────────●',
    ]


@pytest.mark.parametrize(
    ("text", "labels"),
    [("[]", ['"["', '"]"']), ("[x]", ['"["', '"]"', '"x"']), ("1!", ["n", '"!"'])],
)
def test_lights_the_way_of_a_text(text, labels):
    assert lit(text_route(GbnfConstraint(LIST, None).derive(text))) == labels


def test_lights_the_way_of_a_token():
    start = LIST.source.index('"x"')
    route = token_route([Terminal('"x"', Span(start, start + 3), ("root",))])
    assert lit(route) == ['"x"']
    assert "━" in "".join(drawn(LIST, route=route))
    assert "━" not in "".join(drawn(LIST))


def test_a_terminal_shows_control_characters_as_escapes():
    assert drawn(load('root ::= "\x1b[2J\n"')) == ['○─ "\\x1B[2J\\n" ─●']


@pytest.mark.parametrize(
    "body", ['("a" | ' * 250 + ")*" * 250, " | ".join(f'"{n}"' for n in range(5000))], ids=len
)
def test_a_vast_rule_is_cut_short(body):
    assert len(drawn(parse(f"root ::= {body}").grammar, 200)) <= 201


@settings(max_examples=60)
@given(mutated_grammars(), st.integers(8, 80))
def test_never_passes_the_width(source, width):
    grammar = parse(source).grammar
    for rule in grammar.definitions:
        rows = draw_rule(grammar, rule, width)
        (size,) = {cell_len("".join(cell.text for cell in row)) for row in rows}
        assert size <= width
