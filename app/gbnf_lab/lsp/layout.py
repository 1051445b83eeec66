"""How a grammar looks in the editor: its colours and its formatting."""

from lsprotocol import types

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.constraints.highlight import highlighter
from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.grammar.edit.format import format_grammar
from gbnf_lab.lsp.document import OpenFile

_TOKEN_TYPES = {
    "definition": "function",
    "reference": "variable",
    "string": "string",
    "class": "regexp",
    "escape": "keyword",
    "token": "macro",
    "repeat": "number",
    "operator": "operator",
    "comment": "comment",
}
_NUMBERS = {kind: number for number, kind in enumerate(_TOKEN_TYPES)}
LEGEND = types.SemanticTokensLegend(list(_TOKEN_TYPES.values()), [])


def colours(file: OpenFile, _: types.SemanticTokensParams) -> types.SemanticTokens | None:
    """Five numbers for each token, the first two counted from the token before it."""
    if file.dialect is Dialect.JSON:
        return None  # The editor knows JSON.
    data: list[int] = []
    last_line = 0
    for line, (margin, line_end) in enumerate(file.lines):
        last_start = margin
        for start, end, kind in highlighter(file.dialect)(file.text[margin:line_end]):
            step = file.width(last_start, margin + start)
            length = file.width(margin + start, margin + end)
            data += line - last_line, step, length, _NUMBERS[kind], 0
            last_line, last_start = line, margin + start
    return types.SemanticTokens(data)


def formatting(file: OpenFile, _: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    if file.dialect is not Dialect.GBNF:
        return None
    try:
        return file.text_edits(file.replacement(format_grammar(file.text)))
    except GrammarError:
        return None  # Its diagnostics already say why.
