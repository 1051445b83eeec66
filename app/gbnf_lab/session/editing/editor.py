"""Changes to the preset in the editors."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gbnf_lab.constraints.dialects import Dialect, Source, read_source, to_gbnf
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import Fix, apply_edits
from gbnf_lab.grammar.edit import navigate
from gbnf_lab.grammar.edit.complete import completions
from gbnf_lab.grammar.edit.format import format_grammar
from gbnf_lab.grammar.parsing.parser import parse
from gbnf_lab.grammar.syntax.nodes import Grammar
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.storage.presets import Example
from gbnf_lab.text import quote
lazy from gbnf_lab.doctor.variants import with_format_hint
lazy from gbnf_lab.production.port.document import Ported, port

_DEFINITION = re.compile(r"^[ \t]*([\w-]+)(?:\[.*\])?[ \t]*:", re.MULTILINE)  # In Lark or KBNF.
_WORD_SO_FAR = re.compile(r"[\w-]*\Z")


class PresetEditor:
    """The commands that change the preset."""

    def __init__(self, context: SessionContext) -> None:
        self._context = context
        self._state = context.state

    def change(self, **fields: Any) -> None:
        if (changed := replace(self._state.preset, **fields)) != self._state.preset:
            self._state.preset, self._state.failure = changed, None

    def set_grammar(self, text: str) -> None:
        self.change(grammar=replace(self._state.preset.grammar, text=text))

    def apply(self, fix: Fix) -> None:
        self.set_grammar(apply_edits(self._state.preset.grammar.text, fix.edits))

    def gbnf(self) -> str:
        """The grammar's text, for a command that only GBNF has."""
        source = self._state.preset.grammar
        if source.dialect is not Dialect.GBNF:
            raise LabError("Only for GBNF", f"This is not available for {source.dialect.label}.")
        return source.text

    def format(self) -> None:
        self.set_grammar(format_grammar(self.gbnf()))

    def name_at(self, offset: int) -> str:
        if not (name := navigate.name_at(self._parsed(), offset)):
            raise LabError("No name here", "Put the cursor on a rule's name.")
        return name

    def rule_at(self, offset: int) -> str:
        if not (rule := navigate.rule_at(self._parsed(), offset)):
            raise LabError("No rule here", "Put the cursor in a rule.")
        return rule.name

    def definition_of(self, name: str) -> int:
        if not (rule := self._parsed().rules.get(name)):
            raise LabError("No definition", f"No rule is named {quote(name)}.")
        return rule.name_span.start

    def complete_name(self, offset: int, then: Callable[[str], object]) -> None:
        """The likeliest rest of the name that ends at the offset, found in the background."""
        source = self._state.preset.grammar

        def job() -> str:
            is_current = self._state.preset.grammar is source  # Else a later key has asked again.
            return _rest_of_name(source, offset) if is_current else ""

        self._context.chores.submit(job, then)

    def rename(self, old: str, new: str) -> None:
        self.apply(navigate.rename(self._parsed(), old, new.strip()))

    def read_gbnf(self, path: Path) -> str:
        """The grammar, schema or regex in a file, as GBNF."""
        return to_gbnf(read_source(path, options=self._state.preset.grammar.options)).gbnf

    def insert_rule(self, gbnf: str, name: str) -> None:
        self.apply(navigate.insert_rules(self.gbnf(), gbnf, name.strip()))

    def port(self) -> None:
        """Rewrites the schema or the tools so that every known engine takes them."""

        def keep(ported: Ported) -> None:
            self.set_grammar(ported.text)
            looser = "".join(f"\n{one.message}" for one in ported.loosenings)
            self._context.tell(f"Ported. Undo in the editor takes it back.{looser}")

        self.rework(port, keep)

    def rework[T](self, job: Callable[[Source], T], then: Callable[[T], object]) -> None:
        """Works on the grammar in the background. An edit made meanwhile wins."""
        source = self._state.preset.grammar

        def keep(result: T) -> None:
            if self._state.preset.grammar == source:
                then(result)
            else:
                self._context.tell("The grammar was edited meanwhile, so it is left as it is.")

        self._context.chores.submit(lambda: job(source), keep)

    def adopt_gbnf(self) -> None:
        """Puts the GBNF that a schema or regex becomes in its place."""
        source = self._state.preset.grammar
        if not source.dialect.is_converted:
            raise LabError(
                "Nothing to adopt", "Only a JSON Schema or a regex is converted to GBNF."
            )
        # The schema's file is not the place to save GBNF.
        self.change(grammar=Source(to_gbnf(source).gbnf), grammar_file=None)
        self._context.tell("This is now GBNF. Undo brings the text back, and Settings the dialect.")

    def add_format_hint(self) -> None:
        if not (remedy := with_format_hint(self._state.preset.request)):
            raise LabError(
                "Nothing to add", "The prompt has it already, or the grammar gives no samples."
            )
        self.change(prompt=remedy.request.prompt)

    def add_examples(self, *examples: Example) -> None:
        """Adds examples at the end, in place of those with the same text."""
        added = {example.text: example for example in examples}
        others = (one for one in self._state.preset.examples if one.text not in added)
        self.change(examples=(*others, *added.values()))

    def replace_example(self, old: Example, *new: Example) -> None:
        examples = self._state.preset.examples
        self.change(
            examples=tuple(kept for one in examples for kept in (new if one is old else [one]))
        )

    def _parsed(self) -> Grammar:
        return parse(self.gbnf()).grammar


def _rest_of_name(source: Source, offset: int) -> str:
    typed = _WORD_SO_FAR.findall(source.text[max(offset - 80, 0) : offset])[0]
    if source.dialect is Dialect.GBNF:
        names = [one.name for one in completions(parse(source.text).grammar, offset)]
    else:
        names = [name for name in _DEFINITION.findall(source.text) if name.startswith(typed)]
    return "" if typed in names else next(iter(names), "")[len(typed) :]
