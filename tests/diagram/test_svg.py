from xml.etree import ElementTree

from gbnf_lab.diagram.svg import grammar_svg
from gbnf_lab.grammar.load import load


def texts(svg):
    return {element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")}


def test_users_text_stays_text():
    svg = grammar_svg(load('root ::= "</svg><script>&" "]]>" "\x07" <think>'))
    assert texts(svg) == {"root", '"</svg><script>&"', '"]]>"', '"\\x07"', "<think>"}


def test_names_link_to_the_rules_that_are_drawn():
    grammar = load('a ::= "x"{2,5}\nroot ::= a')
    whole = grammar_svg(grammar)
    assert whole.index('id="rule-root"') < whole.index('id="rule-a"')
    assert 'href="#rule-a"' in whole
    assert "2–5 times" in texts(whole)
    assert "rule-a" not in grammar_svg(grammar, ["root"])


def test_a_long_rule_is_wrapped():
    svg = grammar_svg(load("root ::= " + '"word" ' * 200))
    assert float(ElementTree.fromstring(svg).get("width")) < 1100
