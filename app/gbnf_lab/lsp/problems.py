"""Diagnostics and their fixes, in the protocol's terms."""

from collections import defaultdict

from lsprotocol import types

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.grammar.diagnostics import Diagnostic, Fix, Severity
from gbnf_lab.grammar.edit.repair import repair
from gbnf_lab.lsp.document import OpenFile

NAME = "gbnf-lab"
ACTION_KINDS = [types.CodeActionKind.QuickFix, types.CodeActionKind.SourceFixAll]
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.NOTE: types.DiagnosticSeverity.Information,
}
_WITHOUT_EFFECT = ("unused-rule", "duplicate-rule")


def diagnostics(file: OpenFile) -> types.PublishDiagnosticsParams:
    found = [_diagnostic(file, problem) for problem in file.problems]
    return types.PublishDiagnosticsParams(file.uri, found, file.version)


def code_actions(file: OpenFile, params: types.CodeActionParams) -> list[types.CodeAction]:
    """The fixes of the problems on the selected lines, sure ones first, and then the fix of all."""
    wanted = params.context.only or ["quickfix", "source"]
    actions = []
    if "quickfix" in wanted:
        actions += _quick_fixes(file, params.range)
    if "source" in wanted or "source.fixAll" in wanted:
        actions += _fix_all(file)
    return actions


def _quick_fixes(file: OpenFile, selection: types.Range) -> list[types.CodeAction]:
    start = file.offset(types.Position(selection.start.line, 0))
    end = file.lines[min(selection.end.line, len(file.lines) - 1)].end
    solved: dict[Fix, list[types.Diagnostic]] = defaultdict(list)
    for problem in file.problems:
        if problem.fix and problem.span.start <= end and start <= problem.span.end:
            solved[problem.fix].append(_diagnostic(file, problem))
    actions = [
        types.CodeAction(
            fix.title if fix.sure else f"{fix.title} (a guess)",
            types.CodeActionKind.QuickFix,
            found,
            is_preferred=fix.sure,
            edit=file.workspace_edit(fix.edits),
        )
        for fix, found in solved.items()
    ]
    return sorted(actions, key=lambda action: not action.is_preferred)


def _fix_all(file: OpenFile) -> list[types.CodeAction]:
    fixes = (problem.fix for problem in file.problems if problem.severity is Severity.ERROR)
    if file.dialect is not Dialect.GBNF or not any(fix and fix.sure for fix in fixes):
        return []
    if not (edits := file.replacement(repair(file.text).text)):
        return []
    kind = types.CodeActionKind.SourceFixAll
    return [types.CodeAction("Make all the sure fixes", kind, edit=file.workspace_edit(edits))]


def _diagnostic(file: OpenFile, problem: Diagnostic) -> types.Diagnostic:
    return types.Diagnostic(
        file.range(problem.span),
        problem.message,
        _SEVERITIES[problem.severity],
        problem.code,
        source=NAME,
        tags=[types.DiagnosticTag.Unnecessary] if problem.code in _WITHOUT_EFFECT else None,
    )
