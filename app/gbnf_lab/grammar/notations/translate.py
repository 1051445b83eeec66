"""A grammar in another notation as one error, whose fix translates all of it."""

import re
from bisect import bisect_right
from collections import defaultdict

from gbnf_lab.grammar.analysis.alphabet import characters, without
from gbnf_lab.grammar.analysis.entry import entry_rule
from gbnf_lab.grammar.analysis.graphs import reachable
from gbnf_lab.grammar.diagnostics import Diagnostic, Edit, Fix, error, excerpt
from gbnf_lab.grammar.notations.abnf import read_abnf
from gbnf_lab.grammar.notations.bnf import read_bnf
from gbnf_lab.grammar.notations.ebnf import read_ebnf
from gbnf_lab.grammar.notations.expressions import ExpressionWriter, UntranslatableError
from gbnf_lab.grammar.notations.symbols import ForeignGrammar, Role, Symbol
from gbnf_lab.grammar.parsing.foreign import comment_lines
from gbnf_lab.grammar.parsing.lexer import Lexer
from gbnf_lab.grammar.syntax.characters import write_members
from gbnf_lab.grammar.syntax.lexicon import LINE_BREAK, line_end, newline_of
from gbnf_lab.grammar.syntax.names import FreshNames, valid_spelling
from gbnf_lab.grammar.syntax.nodes import ROOT, CharClass, Literal, Ranges, Reference, Span

_CODE = "other-notation"
_LINE_WIDTH = 100
_DEEPEST = 12  # Rules within rules, on either side of an exception.


def other_notation(source: str) -> Diagnostic | None:
    """For a source that does not parse, the error that names its notation, if it has one."""
    if not (grammar := read_bnf(source) or read_abnf(source) or read_ebnf(source)):
        return None
    message = f"This is {grammar.notation}, not GBNF"
    try:
        text = _Translator(source, grammar).text()
    except UntranslatableError as failure:
        message += f". It cannot be translated: {failure.reason}."
        return error(_CODE, failure.span, message)
    message += f". It is unclear whether {grammar.doubts[0]}." if grammar.doubts else "."
    edit = Edit(Span(0, len(source)), text)
    fix = Fix(f"Translate the {grammar.notation}", (edit,), sure=not grammar.doubts)
    return error(_CODE, next(grammar.rules())[0].span, message, fix)


class _Translator:
    """The writer of a foreign grammar as GBNF, rule by rule."""

    def __init__(self, source: str, grammar: ForeignGrammar) -> None:
        self._source, self._grammar = source, grammar
        self._definitions: dict[str, list[list[Symbol]]] = defaultdict(list)
        for rule in grammar.rules():
            if rule[0].role is not Role.HEAD:
                raise UntranslatableError(rule[0].span, "this stands before the first rule")
            self._definitions[rule[0].text].append(self._without_leading_bar(rule))
        self._fresh = FreshNames(())
        self._names: dict[str, str] = {}
        self._originals: dict[str, str] = {}
        self._bodies: dict[str, list[str]] = {}
        self._depth = 0
        for name in sorted(self._definitions, key=lambda name: name != ROOT):
            self._name_of(name)

    def _without_leading_bar(self, rule: list[Symbol]) -> list[Symbol]:
        """The rule without the bar that starts a list, which means no empty alternative."""
        head, *body = rule
        has_bar = body and body[0].role is Role.BAR
        if has_bar and LINE_BREAK.search(self._source, head.span.end, body[0].span.start):
            return [head, *body[1:]]
        return rule

    def _name_of(self, name: str) -> str:
        if name not in self._names:
            self._names[name] = self._fresh.like(valid_spelling(name))
            self._originals[self._names[name]] = name
        return self._names[name]

    def _body(self, name: str) -> list[str]:
        """A rule's alternatives, from all its definitions. An undefined rule has none."""
        if name not in self._bodies:
            built_in = self._grammar.built_in.get(name)
            self._bodies[name] = []  # So that an exception which needs its own rule ends.
            self._bodies[name] = [
                alternative
                for rule in self._definitions.get(name, ())
                for alternative in ExpressionWriter(
                    rule, self._name_of, self._subtract
                ).alternatives()
            ] or list(filter(None, [built_in]))
        return self._bodies[name]

    def _subtract(self, whole: str, part: str) -> str | None:
        kept, taken = self._characters(whole), self._characters(part)
        rest = kept and taken and without(kept, taken)
        return f"[{write_members(rest)}]" if rest else None

    def _characters(self, gbnf: str) -> Ranges | None:
        """The characters of an expression that only chooses between single ones."""
        found: list[tuple[int, int]] = []
        words = [word for word in Lexer(gbnf).words if word.kind not in ("open", "close")]
        if any(word.kind != "bar" for word in words[1::2]) or self._depth > _DEEPEST:
            return None
        for item in (word.item for word in words[::2]):
            members: Ranges | None = None
            if isinstance(item, CharClass):
                members = characters(item)
            elif isinstance(item, Literal) and len(item.codes) == 1:
                members = ((item.codes[0], item.codes[0]),)
            elif isinstance(item, Reference):
                self._depth += 1
                members = self._characters(" | ".join(self._body(self._originals[item.name])))
                self._depth -= 1
            if not members:
                return None
            found += members
        return without(tuple(found), ())

    def text(self) -> str:
        uses = {
            name: [symbol.text for rule in rules for symbol in rule if symbol.role is Role.NAME]
            for name, rules in self._definitions.items()
        }
        entry, is_sure = entry_rule(uses)
        needed = reachable(uses, [entry])
        for name in (*uses, *(used for names in uses.values() for used in names)):
            if not self._body(name):
                self._grammar.doubts.append(f"{excerpt(name)}, which has no rule, is well known")
        if not is_sure:
            self._grammar.doubts.append(f"a text starts at {excerpt(entry)}")
        still_needed = reachable({name: self._references(name) for name in self._bodies}, [entry])
        lines = [] if ROOT in self._originals else [f"{ROOT} ::= {self._name_of(entry)}"]
        comments = self._comments()
        for name in dict.fromkeys([*uses, *self._bodies]):
            lines += comments.pop(name, ())
            # An exception takes in the rules that it names, which may leave one of them unused.
            if self._bodies[name] and (name in still_needed or name not in needed):
                lines += _rule_lines(self._name_of(name), self._bodies[name])
        lines += comments.pop(None, ())
        return "".join(line + newline_of(self._source) for line in lines)

    def _references(self, name: str) -> list[str]:
        words = Lexer(" ".join(self._bodies[name])).words
        return [self._originals[word.text] for word in words if word.kind == "name"]

    def _comments(self) -> dict[str | None, list[str]]:
        """The comments to write above each rule: those in it, beside it and before it."""
        rules = list(self._grammar.rules())
        ends = [line_end(self._source, rule[-1].span.end) for rule in rules]
        found: dict[str | None, list[str]] = defaultdict(list)
        for symbol in self._grammar.symbols:
            if symbol.role is Role.COMMENT:
                index = bisect_right(ends, symbol.span.start)
                text = re.sub(r"^(?:[(/]\*|//+|;+|#)|\*[)/]$", "", symbol.text)
                found[rules[index][0].text if index < len(rules) else None] += comment_lines(text)
        return found


def _rule_lines(name: str, alternatives: list[str]) -> list[str]:
    line = f"{name} ::= {' | '.join(alternatives)}"
    if len(line) <= _LINE_WIDTH or len(line) < 10 * len(alternatives) or len(alternatives) == 1:
        return [line]
    *most, last = alternatives
    return [f"{name} ::=", *(f"  {alternative} |" for alternative in most), f"  {last}"]
