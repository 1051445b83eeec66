"""Splitting a source into words."""

import re
from typing import NamedTuple

from gbnf_lab.grammar.diagnostics import Diagnostic, Edit, Fix, error, excerpt, replace
from gbnf_lab.grammar.limits import MAX_DIAGNOSTICS, MAX_TOKEN_ID
from gbnf_lab.grammar.parsing.escapes import first_foreign_escape, respelling
from gbnf_lab.grammar.parsing.foreign import HEAD_LINE, ForeignReader, ForeignWord
from gbnf_lab.grammar.syntax.characters import read_class, read_string
from gbnf_lab.grammar.syntax.lexicon import BOM, WORD, line_end, line_start, read_number
from gbnf_lab.grammar.syntax.nodes import AnyChar, Item, Literal, Reference, Span, TokenSet
from gbnf_lab.text import quote

_UNCLOSED = {'"': "string", "[": "class", "<": "token terminal"}
# Ways to leave a string or a class open without seeing it, and what was meant.
_SLIPS = (('"\\"', '"\\\\"'), ('"""', '"\\""'), ("\\]", "\\\\]"), ("”", '"'), ('""', '"'))
_UNCLEAR_SLIPS = ('"\\"', '""')  # Each may as well be meant for a quote.
_AFTER_TERMINAL = re.compile(r"[ \t\r\n)|*+?]|\{[0-9]|\Z")
# A class such as [^\n"] from a program's string holds a real line break, and ends right after it.
_CLASS_WITH_BREAK = re.compile(r"[^\r\n]*+\s++[^\s\[\]]*+\]")


# Half the cost of calling a NamedTuple, which is felt on every word of every edit.
_make = tuple.__new__


class Lexeme(NamedTuple):
    """One word of a grammar."""

    kind: str  # A group name of `lexicon.WORD`.
    text: str  # In GBNF's spelling, where the source has another.
    span: Span
    item: Item | None


class Lexer:
    """The words of a source, read as llama.cpp does, up to the first error."""

    def __init__(self, source: str) -> None:
        self.words: list[Lexeme] = []
        self.errors: list[Diagnostic] = []
        # llama.cpp takes a C string.
        self._source = source = source.partition("\0")[0]
        self._start = int(source.startswith(BOM))
        self._is_recovering = False
        # Every character starts some word, so the matches leave no gaps.
        for found in WORD.finditer(source.rstrip(" \t"), self._start):
            self._add(found)
            if self.errors:
                break

    def recover(self) -> bool:
        """Reads on past errors, and tells whether that may have changed the words.

        Recovery guesses at what was meant. That is only safe in a source known to be broken, since
        much foreign notation is also valid GBNF with another meaning.
        """
        foreign = ForeignReader(self._source)
        kept = self._count_unambiguous(foreign)
        if kept == len(self.words) and not self.errors:
            return False
        del self.words[kept:]
        self.errors = []
        self._is_recovering = True
        self._read_on(foreign, self.words[-1].span.end if kept else self._start)
        return True

    def _count_unambiguous(self, foreign: ForeignReader) -> int:
        """How many words, from the first, recovery would read in the same way."""
        offset = self._start
        limit = self.errors[0].span.start if self.errors else len(self._source)
        for count, (kind, text, span, item) in enumerate(self.words):
            if span.end > limit or (item and self._has_run_on(kind, text, span)):
                return count
            if (reading := foreign.read(offset)) and reading != ForeignWord(span, kind):
                return count
            offset = span.end
        return len(self.words)

    def _read_on(self, foreign: ForeignReader, offset: int) -> None:
        while len(self.errors) < MAX_DIAGNOSTICS:
            if reading := foreign.read(offset):
                offset = reading.span.end
                self.errors += filter(None, [reading.problem])
                if reading.kind == "comment":
                    offset = line_end(self._source, offset)
                elif reading.kind:
                    self._add_foreign(reading.kind, reading.native, reading.span)
            elif found := WORD.match(self._source, offset):
                offset = self._add(found)
            else:
                break

    def _add_foreign(self, kind: str, native: str | None, span: Span) -> None:
        text = native or self._source[span.start : span.end]
        item: Item | None = None
        if kind == "name":
            item = Reference(text, span)
        elif kind == "string":
            # A stand-in, unless the text is a string: the fix brings the real items.
            item = read_string(text if text[0] == text[-1] == '"' else f'"{text}"', span)
        self.words.append(Lexeme(kind, text, span, item))

    def _add(self, found: re.Match[str]) -> int:
        kind = found.lastgroup or ""
        text, span = found[kind], _make(Span, found.span(kind))
        item: Item | None = None
        if kind == "name":
            item = Reference(text, span)
        elif kind in ("string", "class", "token"):
            if self._is_recovering and self._has_run_on(kind, text, span):
                return self._unclosed(span.start)
            item = self._terminal(kind, text, span)
        elif kind == "any":
            item = AnyChar(span)
        elif kind == "other":
            return self._unexpected(span)
        self.words.append(_make(Lexeme, (kind, text, span, item)))
        return span.end

    def _terminal(self, kind: str, text: str, span: Span) -> Item:
        if kind == "token":
            return self._token_set(text, span)
        if "\\" in text and (escape := first_foreign_escape(text)):
            message = (
                f"GBNF has no escape {excerpt(escape[0])}. "
                r"It has \n \r \t \\ \" \[ \] \- \xHH \uHHHH and \UHHHHHHHH."
            )
            where = Span(span.start + escape.start(), span.start + escape.end())
            fix = respelling(self._source, span)
            self.errors.append(error("unknown-escape", where, message, fix))
            return read_string(text, span)  # As a class, it would draw warnings about ranges.
        return read_string(text, span) if kind == "string" else read_class(text, span)

    def _token_set(self, text: str, span: Span) -> TokenSet:
        negated = text[0] == "!"
        if text[negated + 1] != "[":
            return TokenSet((), text[negated:], negated, span)
        pairs = (part.split("-") for part in text[negated + 2 : -2].split(","))
        ranges = tuple((read_number(pair[0]), read_number(pair[-1])) for pair in pairs)
        if not all(low <= high <= MAX_TOKEN_ID for low, high in ranges):
            message = f"Token ids go up to {MAX_TOKEN_ID:,}, and a range starts with its lower id."
            self.errors.append(error("bad-token", span, message))
        return TokenSet(ranges, None, negated, span)

    def _has_run_on(self, kind: str, text: str, span: Span) -> bool:
        """Whether a terminal took its closing mark from some later one. It may hold line breaks."""
        if "\n" not in text and "\r" not in text:
            return False
        if not _AFTER_TERMINAL.match(self._source, span.end) or HEAD_LINE.search(text):
            return True
        return kind != "string" and not _CLASS_WITH_BREAK.fullmatch(text)

    def _unexpected(self, span: Span) -> int:
        source, start = self._source, span.start
        if source.startswith(("<[", "!<["), start):
            message = "Token ids are written <[7]> or <[1,4-9]>, without spaces."
            end = source.find(">", start, line_end(source, start)) + 1 or line_end(source, start)
            span = Span(start, end)
            self.errors.append(error("bad-token", span, message))
        elif source[start] in _UNCLOSED:
            return self._unclosed(start)
        elif source[start] == "{":
            end = source.find("}", start, start + 20) + 1 or span.end
            span = Span(start, end)
            message = "A count is written {n}, {min,} or {min,max}."
            self.errors.append(error("bad-count", span, message))
            return end
        else:
            self.errors.append(unexpected(source[start], span))
        self._add_stand_in(span)
        return span.end

    def _unclosed(self, start: int) -> int:
        source = self._source
        line = Span(line_start(source, start), line_end(source, start))
        # The slip may lie earlier in the line, and then what was read since is nonsense.
        while self.errors and self.errors[-1].span.start >= line.start:
            self.errors.pop()
        what = _UNCLOSED.get(source[start], "token terminal")
        span = Span(start, line.end)
        message = f"This {what} is not closed. Check its backslashes and its closing mark."
        fix = _close(source, line, start)
        while fix and self.words and self.words[-1].span.end > fix.edits[0].span.start:
            span = Span(self.words.pop().span.start, line.end)
        self.errors.append(error("unclosed-terminal", span, message, fix))
        self._add_stand_in(span)
        return line.end

    def _add_stand_in(self, span: Span) -> None:
        text = self._source[span.start : span.end]
        self.words.append(Lexeme("other", text, span, Literal(tuple(map(ord, text)), span)))


def unexpected(text: str, span: Span) -> Diagnostic:
    hint = {
        "!": "It only negates token terminals; a class is negated as [^abc].",
        "~": "A class is negated as [^abc].",
        "^": "A grammar always matches from the start, and a class is negated as [^abc].",
        "$": "A grammar always matches to the end of the text.",
    }.get(text, f"To match it, write {quote(text)}.")
    return error("unexpected-character", span, f"{excerpt(text)} has no meaning here. {hint}")


def _close(source: str, line: Span, opened: int) -> Fix | None:
    """The one small change after which the line reads well, if there is one."""
    text = source[line.start : line.end]
    for slip, meant in _SLIPS:
        sure = slip not in _UNCLEAR_SLIPS
        for found in list(re.finditer(f"(?={re.escape(slip)})", text[:1000]))[:20]:
            start, end = found.start(), found.start() + len(slip)
            if reads_well(text[:start] + meant + text[end:]):
                return replace(Span(line.start + start, line.start + end), meant, sure=sure)
        if slip in text and reads_well(text.replace(slip, meant)):
            starts = (line.start + found.start() for found in re.finditer(re.escape(slip), text))
            edits = tuple(Edit(Span(start, start + len(slip)), meant) for start in starts)
            return Fix(f"Write {meant} each time", edits, sure)
    rest = source[opened : line.end].rstrip()
    closer = {'"': '"', "[": "]"}.get(rest[0])
    # With a space or a repeat in it, there is no telling where the terminal was meant to end.
    if closer and re.fullmatch(r".[^\s*+?)\\]+", rest) and reads_well(text + closer):
        end, is_word = opened + len(rest), closer == '"' and rest[1:].isalnum()
        return replace(Span(end, end), closer, f"Add the closing {closer}", sure=is_word)
    return None


def reads_well(line: str) -> bool:
    """Whether all terminals close, and none is wedged against a name."""
    previous = None
    for found in WORD.finditer(line):
        kind = found.lastgroup or ""
        if kind == "other" and found[kind] in '"[]\\':
            return False
        if {previous, kind} == {"name", "string"} and found[0] == found[kind]:
            return False
        previous = kind
    return True
