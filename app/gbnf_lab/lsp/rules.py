"""What the editor asks about a grammar's rules: where they are, what they match, their names."""

import re

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.analysis.sample import samples
from gbnf_lab.grammar.edit import navigate
from gbnf_lab.grammar.edit.complete import completions
from gbnf_lab.grammar.syntax.names import mentions
from gbnf_lab.grammar.syntax.nodes import Rule, Span
from gbnf_lab.lsp.document import OpenFile
from gbnf_lab.text import inert, quote, shorten

_SAMPLES = 5
_LONGEST_SAMPLE = 100
_LONGEST_RULE = 1000
_LONGEST_DETAIL = 80


def definition(file: OpenFile, params: types.DefinitionParams) -> types.Location | None:
    rule = file.grammar.rules.get(_name_at(file, params.position))
    return types.Location(file.uri, file.range(rule.name_span)) if rule else None


def references(file: OpenFile, params: types.ReferenceParams) -> list[types.Location]:
    spans = _mentions_at(file, params.position)
    if not params.context.include_declaration:
        definitions = {rule.name_span for rule in file.grammar.definitions}
        spans = [span for span in spans if span not in definitions]
    return [types.Location(file.uri, file.range(span)) for span in spans]


def prepare_rename(file: OpenFile, params: types.PrepareRenameParams) -> types.Range | None:
    offset = file.offset(params.position)
    spans = _mentions_at(file, params.position)
    return next((file.range(span) for span in spans if span.start <= offset <= span.end), None)


def rename(file: OpenFile, params: types.RenameParams) -> types.WorkspaceEdit | None:
    if not (name := _name_at(file, params.position)):
        return None
    try:
        return file.workspace_edit(navigate.rename(file.grammar, name, params.new_name).edits)
    except LabError as error:
        raise JsonRpcInvalidParams(str(error)) from error


def completion(file: OpenFile, params: types.CompletionParams) -> list[types.CompletionItem]:
    if file.dialect is not Dialect.GBNF:
        return []
    rules = file.grammar.rules
    return [
        types.CompletionItem(
            name,
            kind=types.CompletionItemKind.Function,
            detail=_summary(file, rules[name]) if is_defined else "not defined yet",
            sort_text=f"{rank:06}",
            text_edit=types.TextEdit(file.range(span), name),
        )
        for rank, (name, span, is_defined) in enumerate(
            completions(file.grammar, file.offset(params.position))
        )
    ]


def hover(file: OpenFile, params: types.HoverParams) -> types.Hover | None:
    if not (rule := file.grammar.rules.get(_name_at(file, params.position))):
        return None
    source = file.text[rule.span.start : rule.span.end].replace("\r\n", "\n")
    text = _fenced(inert(shorten(source, _LONGEST_RULE)), "gbnf")
    if texts := _samples(file, rule):
        text += f"\n\nIt matches, for example:\n\n{_fenced(texts, 'text')}"
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text))


def symbols(file: OpenFile, _: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    return [
        types.DocumentSymbol(
            rule.name,
            types.SymbolKind.Function,
            file.range(rule.span),
            file.range(rule.name_span),
            _summary(file, rule),
        )
        for rule in file.grammar.definitions
    ]


def _name_at(file: OpenFile, position: types.Position) -> str:
    return navigate.name_at(file.grammar, file.offset(position)) or ""


def _mentions_at(file: OpenFile, position: types.Position) -> list[Span]:
    return mentions(file.grammar).get(_name_at(file, position), [])


def _summary(file: OpenFile, rule: Rule) -> str:
    body = file.text[rule.alternatives[0].span.start : rule.span.end][: 2 * _LONGEST_DETAIL]
    return inert(shorten(" ".join(body.split()), _LONGEST_DETAIL))


def _samples(file: OpenFile, rule: Rule) -> str:
    """Some of the rule's texts, quoted. Beside syntax errors they could mislead, so none."""
    try:
        texts = (
            [] if file.parsed.diagnostics else samples(file.grammar, _SAMPLES, 1, start=rule.name)
        )
    except LabError:
        return ""
    return "\n".join(quote(shorten(text, _LONGEST_SAMPLE)) for text in dict.fromkeys(texts))


def _fenced(text: str, language: str) -> str:
    """A block of Markdown that nothing in the text can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
