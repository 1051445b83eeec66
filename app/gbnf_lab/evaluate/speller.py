"""Finds how a grammar spells an expected answer, among all the ways that would count as right."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from gbnf_lab.constraints.dialects import Source, build, to_gbnf
from gbnf_lab.constraints.protocol import Cursor, Tokenizer, plain
from gbnf_lab.evaluate.answers import as_value
from gbnf_lab.grammar.diagnostics import apply_edits, renaming
from gbnf_lab.grammar.load import load
from gbnf_lab.grammar.syntax.names import mentions
from gbnf_lab.grammar.syntax.nodes import ROOT
from gbnf_lab.storage.presets import Preset

MAX_SPACES = 24
MAX_KEY_ORDERS = 200


class UndecidedError(Exception):
    """An object whose keys have too many orders to try."""


class _Attempt(NamedTuple):
    """The start of one spelling, and where the grammar stands after it."""

    cursor: Cursor
    text: str


_Attempts = list[_Attempt]


class AnswerSpeller:
    """The speller of answers for a preset's grammar, or for its `answer_rule`."""

    def __init__(self, preset: Preset, tokenizer: Tokenizer) -> None:
        self._start = build(_answers_grammar(preset), tokenizer).start()
        self._orders = 0

    def spell(self, expected: Any, given: str = "") -> str | None:
        """The answer as the grammar spells it, or None. Unnamed fields are taken from `given`."""
        expected = as_value(expected) if isinstance(expected, str) else expected
        whole = _merged(expected, as_value(given))
        spelled = self._spell(whole)
        return self._spell(expected) if spelled is None and whole != expected else spelled

    def _spell(self, answer: Any) -> str | None:
        if fits(self._start, bare := _usual(answer)):
            return bare
        start, self._orders = [_Attempt(self._start, "")], 0
        ends = _word(start, bare) + self._value(start, answer)
        if not isinstance(answer, str | dict | list):
            ends += self._value(start, bare)
        text = next((end.text for end in _spaces(ends) if end.cursor.complete), None)
        if text is not None and isinstance(answer, dict | list):
            return spaced if fits(self._start, spaced := _usual(as_value(text))) else text
        return text

    def _value(self, attempts: _Attempts, value: Any) -> _Attempts:
        if isinstance(value, dict):
            return self._members(_word(attempts, "{"), value, first=True)
        if isinstance(value, list):
            attempts = _word(attempts, "[")
            for index, item in enumerate(value):
                attempts = self._value(_word(attempts, ",") if index else attempts, item)
            return _word(attempts, "]")
        return [end for spelling in _spellings(value) for end in _word(attempts, spelling)]

    def _members(self, attempts: _Attempts, members: dict[str, Any], *, first: bool) -> _Attempts:
        if not members:
            return _word(attempts, "}")
        self._orders += not first
        if self._orders > MAX_KEY_ORDERS:
            raise UndecidedError
        attempts = _spaces(attempts if first else _word(attempts, ","))
        for key, value in members.items():
            named = _text(attempts, json.dumps(key, ensure_ascii=False), any_case=False)
            if named := _word(named, ":"):
                if not (after := self._value(named, value)):
                    break
                rest = {other: members[other] for other in members if other != key}
                if ends := self._members(after, rest, first=False):
                    return ends
        return []


def fits(start: Cursor, text: str) -> bool:
    cursor = start.advance(plain(text))
    return cursor is not None and cursor.complete


def _answers_grammar(preset: Preset) -> Source:
    if preset.answer_rule in ("", ROOT):
        return preset.grammar
    grammar = load(text := to_gbnf(preset.grammar).gbnf)
    unused = f"{max(grammar.rules, key=len)}-{ROOT}"
    renamed = apply_edits(text, renaming(mentions(grammar)[ROOT], unused).edits)
    return Source(f"{renamed}\n{ROOT} ::= {preset.answer_rule}\n")


def _merged(expected: Any, given: Any) -> Any:
    if isinstance(expected, dict) and isinstance(given, dict):
        named = {key: _merged(value, given.get(key)) for key, value in expected.items()}
        return {k: v for k, v in (given | named).items() if v is not None or k in given}
    if isinstance(expected, list) and isinstance(given, list) and given:
        return [_merged(one, given[min(at, len(given) - 1)]) for at, one in enumerate(expected)]
    return expected


def _usual(value: Any) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _spellings(value: Any) -> Iterable[str]:
    value = value.strip() if isinstance(value, str) else value
    spellings = [json.dumps(value, ensure_ascii=False), json.dumps(value)]
    if type(value) in (int, float) and abs(value) < 1e15:
        spellings += [text for n in range(7) if float(text := f"{value:.{n}f}") == value]
    return dict.fromkeys(spellings)


def _word(attempts: _Attempts, text: str) -> _Attempts:
    return _text(_spaces(attempts), text, any_case=True)


def _text(attempts: _Attempts, text: str, *, any_case: bool) -> _Attempts:
    for character in text:
        cases = (character, character.lower(), character.upper()) if any_case else (character,)
        if not (attempts := _step(attempts, dict.fromkeys(cases))):
            break
    return attempts


def _spaces(attempts: _Attempts) -> _Attempts:
    found = list(attempts)
    for _ in range(MAX_SPACES):
        if not (attempts := _step(attempts, " \n\t")):
            break
        found += attempts
    return found


def _step(attempts: _Attempts, characters: Iterable[str]) -> _Attempts:
    """The attempts one character on. Of those that expect the same, the first stands for all."""
    distinct: dict[object, _Attempt] = {}
    for cursor, text in attempts:
        for character in characters:
            if moved := cursor.advance(plain(character)):
                distinct.setdefault(moved.expected(), _Attempt(moved, text + character))
    return list(distinct.values())
