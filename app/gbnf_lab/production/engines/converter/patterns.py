"""What the engines do with a pattern. They copy it into the grammar nearly as it stands."""

import functools
import re
from dataclasses import dataclass, replace

from gbnf_lab.grammar.build import charsets
from gbnf_lab.grammar.build.expressions import Chars, Expression, Text
from gbnf_lab.grammar.limits import MAX_REPEATS
from gbnf_lab.grammar.regex.ecmascript import PatternError, respell
from gbnf_lab.grammar.regex.patterns import parse_pattern
from gbnf_lab.production.engines.converter.bounds import check_repeat
from gbnf_lab.production.engines.faults import Fault, Site
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Quirk
from gbnf_lab.text import inert

_ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)
_TOKEN = re.compile(
    rf"""(?P<escape> {_ESCAPE.pattern} )
    | (?P<set> \[ (?: \\. | [^\]\\] )*+ \] )
    | (?P<opening> \( (?: \? (?: : | <?[=!] )? )? )
    | (?P<repeat> [*+?] | \{{ (?: [0-9]{{1,9}} | [0-9]{{0,9}} ,\ ? [0-9]{{0,9}} ) \}} )
    | (?P<braces> \{{ [^}}]*+ \}}? )
    | .""",
    re.VERBOSE | re.DOTALL,
)
_GBNF_ESCAPES = frozenset('trn\\"[]')
_OPERATORS = frozenset("()|{}*+?")  # Outside brackets, every converter unescapes these.
_SHORT_COUNTS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_RAW = {'"': "a quote", "\\": "a backslash", "\n": "a line break", "\t": "a tab"}
_UNKNOWN_SYNTAX = (
    *(Quirk.UNANCHORED, Quirk.INNER_ANCHOR, Quirk.UNKNOWN_ESCAPE, Quirk.LOOKAROUND),
    *(Quirk.NAMED_GROUP, Quirk.LITERAL_BRACE, Quirk.STRAY_BRACKET),
)


@functools.lru_cache(maxsize=256)
def pattern_meaning(pattern: str) -> Expression | None:
    """The strings that the pattern admits, or None if no grammar can say."""
    try:
        return parse_pattern(respell(pattern), whole=False, dot_all=False)
    except PatternError:
        return None


def check_pattern(site: Site) -> None:
    pattern = site.schema["pattern"]
    if not isinstance(pattern, str):
        site.hits(Quirk.MALFORMED, "pattern")
    elif pattern or site.engine is not Engine.LLAMA_CPP:
        faults = pattern_faults(pattern, site.engine)
        site.faults.extend(replace(fault, node=site.path) for fault in faults)


@functools.lru_cache(maxsize=1024)
def pattern_faults(pattern: str, engine: Engine) -> tuple[Fault, ...]:
    site = Site({}, (), engine, [])
    reader = _PatternReader(site)
    reader.read(pattern)
    unknown = tuple(fault for fault in site.faults if fault.quirk in _UNKNOWN_SYNTAX)
    if unknown and engine is Engine.LLAMA_CPP:
        return unknown  # It takes any string, so nothing else in the pattern matters.
    if failures := tuple(fault for fault in site.faults if fault.effect.is_failure):
        return tuple(dict.fromkeys(failures + unknown))
    if reader.raw:
        site.hits(Quirk.RAW_CHARACTER, "pattern", detail=reader.raw)
    return tuple(site.faults)


@dataclass
class _OpenGroup:
    """What is known of a group while it is read."""

    is_skipped: bool = False  # b9222 passes over a group that it does not know.
    rules: int = 1
    items: int = 0  # In the present alternative, as are the next.
    needed: int = 0  # Those that cannot be empty.
    can_be_empty: bool = False
    has_empty_option: bool = False

    def end_option(self) -> None:
        self.can_be_empty |= not self.needed
        self.has_empty_option |= not self.items
        self.items = self.needed = 0


@dataclass(frozen=True)
class _LastItem:
    """What a repeat would apply to."""

    text: str
    is_literal: bool = False
    follows_literal: bool = False
    is_repeat: bool = False
    rules: int = 1
    can_be_empty: bool = False
    has_empty_option: bool = False


class _PatternReader:
    """Reads a pattern as one engine does, and reports the quirks that it meets."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._groups = [_OpenGroup()]
        self._last: _LastItem | None = None
        self.raw = ""  # A character that it can match and that JSON must escape.

    def read(self, pattern: str) -> None:
        body = pattern.removeprefix("^").removesuffix("$")
        if len(body) != len(pattern) - 2:
            self._hits(Quirk.UNANCHORED)
            body = body if not body.endswith("\\") else f"{body}$"
        for token in _TOKEN.finditer(body):
            text, kind = token[0], token.lastgroup
            if kind == "opening":
                self._open(text)
            elif text == ")":
                self._close()
            elif not self._groups[-1].is_skipped:
                self._token(text, kind)
        if len(self._groups) > 1:
            self._hits(Quirk.UNBALANCED)

    def _hits(self, quirk: Quirk, detail: str = "") -> bool:
        return self._site.hits(quirk, "pattern", detail=inert(detail))

    def _open(self, text: str) -> None:
        is_known = text in ("(", "(?:")
        if text == "(?:":
            self._hits(Quirk.PLAIN_GROUP)
        elif text == "(?":
            self._hits(Quirk.NAMED_GROUP)
        elif not is_known:
            self._hits(Quirk.LOOKAROUND, f"look{'behind' if '<' in text else 'ahead'} {text}…)")
        is_skipped = self._groups[-1].is_skipped or (
            not is_known and self._site.engine is Engine.B9222
        )
        self._groups.append(_OpenGroup(is_skipped))
        if not is_skipped:
            self._last = None

    def _close(self) -> None:
        if len(self._groups) == 1:
            self._hits(Quirk.UNBALANCED)
        elif not (group := self._groups.pop()).is_skipped:
            group.end_option()
            self._groups[-1].rules += group.rules
            self._add(
                _LastItem(
                    ")",
                    rules=group.rules,
                    can_be_empty=group.can_be_empty,
                    has_empty_option=group.has_empty_option,
                )
            )

    def _add(self, item: _LastItem) -> None:
        self._groups[-1].items += 1
        self._groups[-1].needed += not item.can_be_empty
        self._last = item

    def _token(self, text: str, kind: str | None) -> None:
        if kind == "repeat":
            self._repeat(text)
        elif text == "|":
            self._groups[-1].end_option()
            self._last = None
            if len(self._groups) == 1:
                self._hits(Quirk.BARE_CHOICE)
        else:
            self._check_characters(text, kind)
            is_literal = kind != "set" and text != "."
            after_literal = bool(self._last and self._last.is_literal)
            self._add(_LastItem(text, is_literal, follows_literal=after_literal))

    def _check_characters(self, text: str, kind: str | None) -> None:
        if kind == "braces":
            self._hits(Quirk.LITERAL_BRACE)
        elif text in ("^", "$"):
            self._hits(Quirk.INNER_ANCHOR)
        elif text in ("]", "}"):
            self._hits(Quirk.STRAY_BRACKET, text)
        elif text in ("[", "\\"):
            self._hits(Quirk.MALFORMED)
        else:
            for escape in _ESCAPE.findall(text):
                self._check_escape(escape, is_in_set=kind == "set")
            self.raw = self.raw or _raw_character(text)

    def _check_escape(self, escape: str, *, is_in_set: bool) -> None:
        letter = escape[1:]
        if len(letter) > 1 or letter in _GBNF_ESCAPES or (letter in _OPERATORS and not is_in_set):
            return
        if letter == "-":
            self._hits(Quirk.ESCAPED_DASH, escape)
        elif letter in ".^$" and not is_in_set:
            self._hits(Quirk.ESCAPED_DOT, escape)
        else:
            self._hits(Quirk.UNKNOWN_ESCAPE, escape)

    def _repeat(self, text: str) -> None:
        last, group = self._last, self._groups[-1]
        if last is None:
            self._hits(Quirk.NOTHING_TO_REPEAT)
            return
        low, high = _counts(text)
        if last.is_literal and not last.text.isascii():
            self._hits(Quirk.REPEATED_WIDE, last.text)
        elif last.is_literal and last.follows_literal and last.text[0] in '\\"':
            self._hits(Quirk.REPEATED_ESCAPE, last.text)
        elif last.is_repeat and text == "?" and not last.can_be_empty:
            self._hits(Quirk.LAZY_REPEAT)
        if high is None and last.can_be_empty:
            # A count moves its item into a rule, where the check for loops does not look.
            is_seen = last.has_empty_option and text in _SHORT_COUNTS
            self._hits(Quirk.EMPTY_LOOP if is_seen else Quirk.OPTIONAL_LOOP)
        if text not in _SHORT_COUNTS:
            check_repeat(self._site, "pattern", low, high, depth=len(self._groups) - 1)
        elif last.rules >= MAX_REPEATS:
            self._hits(Quirk.COUNT_OF_2000)
            if last.rules > MAX_REPEATS:
                self._hits(Quirk.GROUP_OVER_2000)
        group.rules += 1 if high is None else high - low
        group.needed -= low == 0 and not last.can_be_empty
        self._last = _LastItem(
            text,
            is_repeat=True,
            can_be_empty=last.can_be_empty or low == 0,
            has_empty_option=low == 0,
        )


def _counts(text: str) -> tuple[int, int | None]:
    if text in _SHORT_COUNTS:
        return _SHORT_COUNTS[text]
    low, comma, high = text[1:-1].replace(" ", "").partition(",")
    return int(low or 0), (int(high) if high else None) if comma else int(low)


@functools.lru_cache(maxsize=512)
def _raw_character(atom: str) -> str:
    """The name of a character that the atom matches and that JSON must escape, if any."""
    match pattern_meaning(f"^{atom}$"):
        case Text(text):
            return _RAW.get(text, "")
        case Chars(members):
            return next((name for raw, name in _RAW.items() if charsets.has(members, raw)), "")
    return ""
