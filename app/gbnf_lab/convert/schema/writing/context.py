"""What the writers of each JSON type share during one conversion."""

from collections import deque

from gbnf_lab.convert.limits import Budget
from gbnf_lab.convert.result import SchemaOptions
from gbnf_lab.convert.schema.meaning.assertions import Assertions
from gbnf_lab.convert.schema.meaning.logic import ShapeSolver
from gbnf_lab.convert.schema.meaning.shapes import Gap, Shape, Term
from gbnf_lab.convert.schema.meaning.simplify import TOO_LARGE
from gbnf_lab.convert.schema.reading.nodes import SchemaNode
from gbnf_lab.convert.schema.writing.primitives import JsonSyntax
from gbnf_lab.convert.schema.writing.strings import StringWriter
from gbnf_lab.grammar.build.expressions import NOTHING, Expression, Nonterminal


class WritingContext:
    """The options, budgets and rules of one conversion."""

    def __init__(self, options: SchemaOptions, work: Budget, *, is_exact: bool) -> None:
        assertions = Assertions(options.dot_all, work)
        self.options = options
        self.work = work
        self.is_exact = is_exact
        self.automaton_work = assertions.budget
        self.logic = ShapeSolver(assertions, work, is_exact=is_exact)
        self.syntax = JsonSyntax(options.compact)
        self.strings = StringWriter(assertions.budget, work, self.give_up)
        self.gaps: list[Gap] = []
        self.unwritten: deque[tuple[Term, Nonterminal]] = deque()
        self._rules: dict[Term, Nonterminal] = {(): self.syntax.value}

    def rule(
        self, term: Term, name: str, parent: Nonterminal, *, is_part: bool = False
    ) -> Expression:
        """The rule for a term. Its body is written later, so that schemas may nest and recur."""
        if not self.logic.possible(term):
            return NOTHING
        if term not in self._rules:
            match term:
                case (SchemaNode(path=(*_, "$defs" | "definitions", str(defined))), *_):
                    name, is_part = defined, False
            self._rules[term] = Nonterminal(name, parent=parent, is_part=is_part)
            self.unwritten.append((term, self._rules[term]))
        return self._rules[term]

    def give_up(self, shape: Shape, *keywords: str, reason: str = TOO_LARGE) -> None:
        self.gaps += (Gap(path, reason) for path in shape.blame(*keywords))
