"""Characters and tokens that are not what they seem, or that no model can write."""

from collections.abc import Iterator

from gbnf_lab.grammar.analysis.alphabet import UNICODE, is_writable
from gbnf_lab.grammar.analysis.facts import Facts
from gbnf_lab.grammar.diagnostics import Diagnostic, guess, replace, warning
from gbnf_lab.grammar.syntax.lexicon import BOM
from gbnf_lab.grammar.syntax.nodes import Literal, Span, TokenSet
from gbnf_lab.text import escape_code_point, quote


def byte_order_mark(facts: Facts) -> Iterator[Diagnostic]:
    if facts.source.startswith(BOM):
        message = "The file starts with a byte order mark. llama.cpp needs it removed."
        yield warning("byte-order-mark", Span(0, 1), message, replace(Span(0, 1), ""))


def nul_character(facts: Facts) -> Iterator[Diagnostic]:
    if (offset := facts.source.find("\0")) >= 0:
        span = Span(offset, offset + 1)
        message = "llama.cpp stops reading at this NUL character and ignores the rest."
        yield warning("nul-character", span, message, guess(span, ""))


def impossible_character(facts: Facts) -> Iterator[Diagnostic]:
    for literal in facts.all(Literal):
        codes = literal.codes
        if not codes or (min(codes) > 0 and max(codes) <= UNICODE[0][1]):
            continue
        if bad := [code for code in codes if not is_writable(code)]:
            message = f"No model can write {escape_code_point(bad[0])}, so this never matches."
            fix = None
            if joined := _with_surrogates_joined(codes):
                message += " GBNF does not join surrogate pairs."
                fix = replace(literal.span, quote(joined))
            yield warning("impossible-character", literal.span, message, fix)


def _with_surrogates_joined(codes: tuple[int, ...]) -> str | None:
    try:
        text = "".join(map(chr, codes)).encode("utf-16", "surrogatepass").decode("utf-16")
    except ValueError, OverflowError:
        return None
    return None if "\0" in text else text


def token_out_of_range(facts: Facts) -> Iterator[Diagnostic]:
    for token in facts.all(TokenSet):
        if facts.resolve and (first := max(token.ranges, default=(0, 0))[0]) >= facts.resolve.size:
            message = f"This model has no token {first}: its last is {facts.resolve.size - 1}."
            yield warning("token-out-of-range", token.span, message)


CHECKS = byte_order_mark, nul_character, impossible_character, token_out_of_range
