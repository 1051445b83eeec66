"""The answer inside a reply, and whether it is the expected one."""

import functools
import json
import unicodedata
from collections.abc import Iterator
from typing import Any

from gbnf_lab.constraints.dialects import build
from gbnf_lab.constraints.gbnf.constraint import GbnfConstraint
from gbnf_lab.constraints.protocol import Tokenizer, plain
from gbnf_lab.errors import LabError
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import nearest, quote

FieldPath = tuple[str, ...]
_NOT_JSON = object()


class AnswerReader:
    """The finder of a reply's answer: what the `answer_rule` matched first, or else all of it."""

    def __init__(self, preset: Preset, tokenizer: Tokenizer | None = None) -> None:
        self.rule = preset.answer_rule if preset.constrained else ""
        self._constraint = _with_rule(preset, tokenizer) if self.rule else None
        self._starts_late = preset.activation.lazy or preset.activation.after_thinking
        self._matched = functools.lru_cache(maxsize=256)(self._match)

    def answer_in(self, reply: str, accepted: str = "") -> str:
        """The reply's answer. `accepted` is what the grammar read before the reply."""
        return self._matched(accepted + reply, len(accepted)) if self.rule else reply.strip()

    def _match(self, text: str, reply_start: int) -> str:
        assert self._constraint
        for start in range(len(text) if self._starts_late else 1):
            cursor = self._constraint.start().advance(plain(text[start:]))
            if cursor and cursor.complete and (derivation := self._constraint.derive(text[start:])):
                pending = [derivation.tree]
                while pending:
                    tree = pending.pop()
                    if tree.rule == self.rule and start + tree.end > reply_start:
                        return text[start + tree.start : start + tree.end].strip()
                    pending += reversed(tree.children)
                break
        return ""


def as_value(text: str) -> Any:
    """The object or array that a text spells in JSON, or else the text."""
    return value if isinstance(value := _parsed(text), dict | list) else text


def fold(text: str) -> str:
    """A text without its letter case, its outer spaces and the way its accents are encoded."""
    return unicodedata.normalize("NFC", text.strip().casefold())


def label_of(answer: str) -> str:
    """An answer as a class: without letter case, or the quotes of a JSON string."""
    return fold(value if isinstance(value := _parsed(answer), str) else answer)


def check_fields(expected: Any, answer: str) -> dict[str, bool]:
    """Whether each expected field is right, by its dotted name. A whole answer is named ""."""
    if isinstance(expected, str):
        expected = as_value(expected)
    found = _parsed(answer)
    if isinstance(expected, dict) and expected:
        return {".".join(path): right for path, right in _fields(expected, found, ())}
    spelled = expected if isinstance(expected, str) else json.dumps(expected)
    return {"": fold(spelled) in (fold(answer), label_of(answer)) or _same(expected, found)}


def _fields(expected: Any, found: Any, path: FieldPath) -> Iterator[tuple[FieldPath, bool]]:
    """Whether each field that the case names is right. One that is absent counts as null."""
    if not (isinstance(expected, dict) and expected):
        yield path, _same(expected, found)
        return
    for key, value in expected.items():
        member = found.get(key) if isinstance(found, dict) else _NOT_JSON
        yield from _fields(value, member, (*path, key))


def _same(expected: Any, found: Any) -> bool:
    if isinstance(expected, dict) and expected:
        return all(right for _, right in _fields(expected, found, ()))
    if isinstance(expected, list) and isinstance(found, list):
        return len(expected) == len(found) and all(map(_same, expected, found, strict=False))
    if isinstance(expected, str) and isinstance(found, str):
        return fold(expected) == fold(found)
    return bool(expected == found) and isinstance(expected, bool) == isinstance(found, bool)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except ValueError, RecursionError:
        return _NOT_JSON


def _with_rule(preset: Preset, tokenizer: Tokenizer | None) -> GbnfConstraint:
    title, constraint = "Cannot use answer_rule", build(preset.grammar, tokenizer)
    if not isinstance(constraint, GbnfConstraint):
        raise LabError(title, f"{preset.grammar.dialect.label}'s engine does not name its rules.")
    if constraint.reads_tokens:
        raise LabError(title, "The grammar names tokens, so a reply's text has no parse.")
    if preset.answer_rule not in (rules := constraint.grammar.rules):
        close = nearest(preset.answer_rule, rules)
        hint = f" Did you mean {close}?" if close else ""
        raise LabError(title, f"The grammar has no rule {quote(preset.answer_rule)}.{hint}")
    return constraint
