"""A regular expression as one item of a GBNF rule."""

from gbnf_lab.grammar.build.expressions import NOTHING, Expression, Nonterminal, rebuild
from gbnf_lab.grammar.build.writer import write_item
from gbnf_lab.grammar.regex.ecmascript import PatternError, respell
from gbnf_lab.grammar.regex.patterns import is_plain, parse_pattern


def gbnf_item(pattern: str) -> str | None:
    """The item that matches what the pattern matches as a whole, if one item can say it."""
    try:
        expression = parse_pattern(respell(pattern), whole=True, dot_all=False)
    except PatternError:
        return None
    if expression is NOTHING or not is_plain(expression):
        return None
    return write_item(_without_names(expression))


def _without_names(item: Expression) -> Expression:
    if isinstance(item, Nonterminal):
        return _without_names(item.body)
    return rebuild(item, _without_names)
