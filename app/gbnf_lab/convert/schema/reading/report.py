"""Collects what a user should know about a conversion, located in the schema's source."""

from gbnf_lab.convert.schema.reading.jsontext import Locator, Path, keyword_at
from gbnf_lab.convert.schema.reading.keywords import ANNOTATIONS, FOREIGN, KEYWORDS
from gbnf_lab.grammar.diagnostics import Diagnostic, GrammarError, Severity
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import nearest, quote

_MAX_SUGGESTIONS = 100  # Finding one is slow.


class Report:
    def __init__(self, source: str) -> None:
        self.source = source
        self._locator = Locator(source)
        self._warnings: dict[Path, str] = {}
        self._first_uses: dict[str, Path] = {}

    def warn(self, path: Path, reason: str) -> None:
        """Notes that the keyword at the path is not enforced."""
        self._warnings.setdefault(path, reason)

    def ignored(self, path: Path) -> None:
        """Notes a keyword that no draft from 4 on counts as a constraint."""
        if path[-1] in FOREIGN:
            self.warn(path, "it is not a constraint in drafts 4 to 2020-12")
        else:
            self._first_uses.setdefault(str(path[-1]), path)

    def error(self, path: Path, code: str, predicate: str) -> GrammarError:
        message = f"{keyword_at(path)} {predicate}."
        found = Diagnostic(Severity.ERROR, code, self._locator.span(path), message)
        return GrammarError(self.source, [found])

    def error_at(self, offset: int, code: str, message: str) -> GrammarError:
        span = Span(offset, min(offset + 1, len(self.source)))
        return GrammarError(self.source, [Diagnostic(Severity.ERROR, code, span, message)])

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Warnings and then notes, each in source order."""
        found = [
            (Severity.WARNING, "not-enforced", path, f"is not enforced: {reason}.")
            for path, reason in self._warnings.items()
        ]
        for index, (keyword, path) in enumerate(self._first_uses.items()):
            if keyword == "description":
                text = "and all other descriptions neither constrain the reply nor reach the model."
                advice = "The model never sees the schema: put what it should know in the prompt."
                found.append((Severity.NOTE, "description", path, f"{text} {advice}"))
            elif keyword not in ANNOTATIONS:
                meant = index < _MAX_SUGGESTIONS and nearest(keyword[:40], KEYWORDS)
                hint = f" Did you mean {quote(meant)}?" if meant else ""
                text = f"is not a JSON Schema keyword, and is ignored wherever it stands.{hint}"
                found.append((Severity.NOTE, "unknown-keyword", path, text))
        diagnostics = (
            Diagnostic(severity, code, self._locator.span(path), f"{keyword_at(path)} {text}")
            for severity, code, path, text in found
        )
        return tuple(sorted(diagnostics, key=lambda d: (d.severity is Severity.NOTE, d.span)))
