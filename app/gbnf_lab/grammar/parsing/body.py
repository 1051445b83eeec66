"""Parsing the right-hand side of one rule."""

from dataclasses import dataclass, field
from itertools import pairwise

from gbnf_lab.grammar.diagnostics import (
    Diagnostic,
    Edit,
    Fix,
    error,
    excerpt,
    guess,
    insertion,
    replace,
)
from gbnf_lab.grammar.limits import MAX_COUNT, MAX_DEPTH, MAX_DIAGNOSTICS, MAX_REPEATS
from gbnf_lab.grammar.parsing.lexer import Lexeme, unexpected
from gbnf_lab.grammar.syntax.counts import read_counts, write_counts
from gbnf_lab.grammar.syntax.lexicon import LINE_BREAK
from gbnf_lab.grammar.syntax.nodes import Alternative, Group, Item, Repeat, Span


def is_hopeless(errors: list[Diagnostic]) -> bool:
    """Whether the latest error is one after which the parser stops reading."""
    return len(errors) >= MAX_DIAGNOSTICS or errors[-1].code == "too-deep"


@dataclass(slots=True)
class _UnclosedGroup:
    """The rule itself, or a group that is still open."""

    opener: Lexeme
    alternatives: list[Alternative] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)

    def end_alternative(self, offset: int) -> None:
        items = self.items
        span = Span(items[0].span.start, items[-1].span.end) if items else Span(offset, offset)
        self.alternatives.append(Alternative(tuple(items), span))
        items.clear()


class BodyParser:
    """The parser of one rule's body. It keeps its own stack, as groups may nest very deep."""

    def __init__(self, name: Lexeme, operator: Lexeme, words: list[Lexeme], has_next: bool) -> None:
        self.errors: list[Diagnostic] = []
        self._name = name
        self._levels = [level := _UnclosedGroup(operator)]
        self._stacked = 0
        # With something unreadable in it, the rule may not be what it seems: no fix is safe.
        self._is_clear = all(word.kind not in ("other", "define") for word in words)
        cut_off: list[Lexeme] = []  # Words that start a line after the rule has ended.
        last, line_ended = operator, False
        for word in words:
            if word.kind == "newline":
                line_ended = len(self._levels) == 1 and last.kind not in ("bar", "define")
                continue
            if line_ended:
                cut_off.append(word)
                line_ended = False
            if word.item:
                level.items.append(word.item)
            elif word.kind == "bar":
                level.end_alternative(last.span.end)
            else:
                self._structure(word, last)
                level = self._levels[-1]
                if self.errors and is_hopeless(self.errors):
                    return
            last = word
        self.end = last.span.end
        self._close_open_groups()
        level = self._levels[0]
        level.end_alternative(self.end)
        self.alternatives = tuple(level.alternatives)
        if cut_off:
            self._runs_over_lines(words, cut_off)
        if has_next and (last is operator or last.kind == "bar"):
            self._dangling(last, words)

    def _report(self, code: str, span: Span, message: str, fix: Fix | None = None) -> None:
        self.errors.append(error(code, span, message, fix if self._is_clear else None))

    def _structure(self, word: Lexeme, last: Lexeme) -> None:
        if word.kind == "repeat":
            self._stacked = self._stacked + 1 if last.kind == "repeat" else 0
            self._repeat(word)
        elif word.kind == "open":
            if len(self._levels) > MAX_DEPTH:
                self._report("too-deep", word.span, f"Groups nest at most {MAX_DEPTH} deep.")
            self._levels.append(_UnclosedGroup(word))
        elif word.kind == "define":
            self.errors.append(unexpected(word.text, word.span))
        elif len(self._levels) > 1:
            self._close(word, last)
        elif word.text == ")":
            message = 'This parenthesis closes no group. To match one, write ")".'
            self._report("unbalanced-group", word.span, message, guess(word.span, ""))
        else:
            self._is_clear = False
            self.errors.append(unexpected(word.text, word.span))

    def _repeat(self, word: Lexeme) -> None:
        items = self._levels[-1].items
        minimum, maximum = read_counts(word.text)
        if not items:
            message = f"{excerpt(word.text)} follows nothing. To match it, put it in quotes."
            self._report("nothing-to-repeat", word.span, message)
            return
        if self._stacked >= MAX_DEPTH:
            message = f"gbnf-lab takes at most {MAX_DEPTH} repeat operators in a row."
            self._report("too-deep", word.span, message)
            return
        if word.text[0] == "{" and len(self._levels) == 1 and LINE_BREAK.search(word.text):
            message = "Outside parentheses, a count must stay on one line."
            fix = replace(word.span, write_counts(minimum, maximum))
            self._report("bad-count", word.span, message, fix)
        elif maximum is not None and maximum > MAX_COUNT:
            message = "This count is too large for llama.cpp to read."
            self._report("bad-count", word.span, message)
        elif maximum is not None and maximum < minimum:
            fix = guess(word.span, write_counts(maximum, minimum))
            self._report("bad-count", word.span, "The maximum is below the minimum.", fix)
            minimum, maximum = maximum, minimum
        if maximum is not None and maximum > MAX_REPEATS:
            maximum = None
        items[-1] = Repeat(items[-1], minimum, maximum, Span(items[-1].span.start, word.span.end))

    def _close(self, closer: Lexeme, last: Lexeme) -> None:
        opener = self._levels[-1].opener
        group = self._end_group(last.span.end, closer.span.end)
        if opener.text + closer.text == "{}":
            message = 'GBNF repeats with ( … )*, not with EBNF\'s { … }. For a brace, write "{".'
            edits = Edit(opener.span, "("), Edit(closer.span, ")*")
            fix = Fix("Write ( … )*", edits, sure=False)
            self._report("foreign-syntax", opener.span, message, fix)
            self._levels[-1].items[-1] = Repeat(group, 0, None, group.span)
        elif opener.text + closer.text != "()":
            message = f"This {closer.text} closes a group that opened with {opener.text}."
            self._report("unbalanced-group", closer.span, message)

    def _end_group(self, inner_end: int, end: int) -> Group:
        level = self._levels.pop()
        level.end_alternative(inner_end)
        group = Group(tuple(level.alternatives), Span(level.opener.span.start, end))
        self._levels[-1].items.append(group)
        return group

    def _close_open_groups(self) -> None:
        if unclosed := [level.opener for level in self._levels[1:]]:
            fix = None
            if all(opener.text == "(" for opener in unclosed):
                fix = guess(Span(self.end, self.end), ")" * len(unclosed), "Close it at the end")
            message = f"This {unclosed[0].text} is still open at the end of the rule."
            self._report("unbalanced-group", unclosed[0].span, message, fix)
        for _ in unclosed:
            self._end_group(self.end, self.end)

    def _runs_over_lines(self, words: list[Lexeme], cut_off: list[Lexeme]) -> None:
        first = next(word for word in words if word.kind != "newline")
        start = insertion(first.span.start, "(")
        if first.kind == "bar" and words[0] is not first:
            # A list with a bar before every line does not mean an empty first alternative.
            start = Edit(first.span, "(")
        # A name at the margin may as well begin a rule that lacks its operator.
        line_starts = {word.span.end for word in words if word.kind == "newline"}
        sure = not any(word.kind == "name" and word.span.start in line_starts for word in cut_off)
        fix = Fix("Put the rule in parentheses", (start, insertion(self.end, ")")), sure)
        ended = f"The line break before this ended the rule {excerpt(self._name.text)}."
        if cut_off[0].kind == "bar":
            message = f"{ended} Put the | at the end of the line above, or use parentheses."
            self._report("bar-starts-line", cut_off[0].span, message, fix)
        else:
            message = f"{ended} A rule only runs on inside parentheses or after a |."
            self._report("rule-runs-over-lines", cut_off[0].span, message, fix)

    def _dangling(self, last: Lexeme, words: list[Lexeme]) -> None:
        message = (
            f"Nothing follows this {last.text}, so llama.cpp reads the next rule as part of "
            f"{excerpt(self._name.text)}."
        )
        fix = guess(Span(self.end, self.end), ' ""', "End with an empty alternative")
        if sum(a.kind == "bar" and b.kind == "newline" for a, b in pairwise(words)) > 1:
            fix = guess(last.span, "")  # One bar too many in a list that ends each line with one.
        self._report("dangling-operator", last.span, message, fix)
