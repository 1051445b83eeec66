"""Texts that should match or not, judged again on each edit."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from textual.content import Content

from gbnf_lab.constraints.gbnf.derivation import Tree
from gbnf_lab.constraints.judge import Verdict
from gbnf_lab.constraints.protocol import spans_of
from gbnf_lab.grammar.diagnostics import locate
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.session.examples import JudgedExample
from gbnf_lab.text import one_line, plural, quote, shorten
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import BAD, DOUBT, FAINT, GOOD, ListPage, ListRow, line, note

MAX_TREE_ROWS = 60
MAX_UNCOVERED = 20
CONTEXT = 36  # Characters shown on each side of a mismatch.


class ExamplesPage(ListPage):
    """The selected example unfolds into its parse tree."""

    BINDINGS = bindings("examples")
    hint = "{add-example} add  enter edit  {flip-example} accept/reject  {delete-example} delete"

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        review = state.review
        return (
            state.preset.examples,
            review and (review.grammar, review.outcomes, review.unavailable),
            state.example_index,
        )

    def source(self, state: SessionState) -> str:
        return state.review.grammar.source if state.review and state.review.grammar else ""

    def on_option_list_option_highlighted(self) -> None:
        if isinstance(index := self.item, int) and index != self.state.example_index:
            self.host.session.selection.select_example(index)
            self.select(index)

    def rows(self, state: SessionState) -> Iterator[ListRow]:
        review, examples = state.review, state.preset.examples
        if not examples:
            yield note(
                f"No examples yet. Press {self.host.keymap.label('add-example')} here to add one."
            )
        if review and review.unavailable:
            yield note(review.unavailable)
        judged = {one.example: at for at, one in enumerate(review.outcomes)} if review else {}
        for index, example in enumerate(examples):
            edit = partial(self.host.action_command, "edit-example")
            if not review or example not in judged:
                yield ListRow(
                    line((f"? {shorten(one_line(example.text), 200)}", FAINT)), index, (), edit
                )
                continue
            outcome, derivation = review.outcomes[judged[example]], review.trees[judged[example]]
            spans = _terminals(derivation.tree) if derivation else spans_of(outcome.result.expected)
            sign = f"{'✓' if outcome.passed else '✗'} {'accept' if example.accept else 'reject'} "
            yield ListRow(
                _describe(outcome), index, spans, edit, (sign, GOOD if outcome.passed else BAD)
            )
            if derivation and index == state.example_index:
                yield from _tree_rows(derivation.tree, example.text)
        if review and review.grammar and review.uncovered:
            yield ListRow(
                line((f"No example covers {plural(len(review.uncovered), 'alternative')}:", DOUBT))
            )
            for span in review.uncovered[:MAX_UNCOVERED]:
                text = " ".join(review.grammar.source[span.start : span.end].split()) or "(empty)"
                where = f"  line {locate(review.grammar.source, span.start)[0]}  "
                yield ListRow(line((where, FAINT), shorten(text, 60)), spans=[span])
        elif review and examples and not review.preset.grammar.dialect.runs_as_gbnf:
            yield note("Parse trees and coverage are only available for GBNF.")


def _describe(outcome: JudgedExample) -> Content:
    text, result = outcome.example.text, outcome.result
    colour = FAINT if outcome.passed else BAD
    if result.verdict is not Verdict.MISMATCH:
        plain = outcome.passed and outcome.example.accept
        reason = "" if plain else f"\n{outcome.reason}"
        return line(shorten(one_line(text), 200), (reason, colour))
    at = result.offset
    before = one_line(text[max(at - CONTEXT, 0) : at])
    before = "…" + before if at > CONTEXT else before
    path = result.expected[0].path if result.expected else ()
    reason = f"\n{result.reason}" + (f" in {' › '.join(path[-4:])}" if path else "")
    refused = "‸" + one_line(text[at : at + 1]), f"bold underline {BAD}"
    return line(before, refused, shorten(one_line(text[at + 1 :]), CONTEXT), (reason, colour))


def _subtrees(tree: Tree) -> Iterator[tuple[int, Tree]]:
    pending = [(0, tree)]
    while pending:
        depth, node = pending.pop()
        yield depth, node
        pending += [(depth + 1, child) for child in reversed(node.children)]


def _terminals(tree: Tree) -> list[Span]:
    return list(dict.fromkeys(span for _, node in _subtrees(tree) for span in node.terminals))


def _tree_rows(tree: Tree, text: str) -> Iterator[ListRow]:
    filled = (pair for pair in _subtrees(tree) if pair[1].end > pair[1].start)
    for depth, node in islice(filled, MAX_TREE_ROWS):
        part = quote(shorten(text[node.start : node.end], 40))
        content = line(
            ("  " + "│ " * min(depth, 12), FAINT), (node.rule, "bold"), (f" {part}", FAINT)
        )
        yield ListRow(content, spans=_terminals(node))
