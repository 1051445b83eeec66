"""Changes values in a YAML text, and leaves every comment and all else as it was written."""

import bisect
import difflib
import re
import textwrap
from collections import defaultdict
from enum import IntEnum
from typing import Any

import yaml

from gbnf_lab.convert.documents.json_text import JSON_NUMBER
from gbnf_lab.grammar.diagnostics import Edit, apply_edits
from gbnf_lab.grammar.syntax.lexicon import line_start, newline_of
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.storage.yaml_layout import WrittenValue, comments, layout, next_line

Members = dict[str, Any]


class Caution(IntEnum):
    """How carefully a text is patched. Each level disturbs it more than the one before."""

    NONE = 0
    QUOTE_NEW_TEXTS = 1
    SPELL_OUT_ALIASES = 2


class _Dumper(yaml.SafeDumper):
    """A dumper that writes each scalar on one line, or as a block."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # PyYAML falls back to double quotes by itself where a block would lose anything. But it
        # takes these three for line breaks, and a block's last blank lines are easily lost.
        odd = any(character in data for character in "\x85\u2028\u2029")
        blank_end = data.endswith("\n\n") or data == "\n"
        style = '"' if odd or blank_end else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, self.default_style or style)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", JSON_NUMBER, list("-0123456789"))


def dump(value: Any, *, flow: bool = False, quoted: bool = False) -> str:
    """Whole lines, or with `flow` the part of one that may stand between brackets."""
    text = yaml.dump(
        [value] if flow else value,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        width=1 << 30,
        default_flow_style=flow,
        default_style='"' if quoted and isinstance(value, str) else None,
    )
    return text.strip()[1:-1] if flow else text


def changes(before: Members, after: Members) -> Members:
    """The members of `after` that differ, to any depth."""
    return {
        key: changes(old, new) if isinstance(old, dict) and isinstance(new, dict) else new
        for key, new in after.items()
        if (old := before.get(key)) != new
    }


def patch(text: str, before: Members, after: Members, caution: Caution) -> str:
    """The text, which means `before`, changed to mean `after`. A key that `after` lacks goes.

    Both may hold defaults that the text leaves out. YAML has corners where this fails, so read
    the result back. More `caution` avoids most of them.
    """
    text += "" if text.endswith("\n") else newline_of(text)
    patcher = _Patcher(text, caution)
    patcher.mapping(layout(text), before, after)
    return apply_edits(text, patcher.edits)


class _Patcher:
    """The collector of the edits that turn one value into another."""

    def __init__(self, text: str, caution: Caution) -> None:
        self.edits: list[Edit] = []
        self._text = text
        self._quotes = caution >= Caution.QUOTE_NEW_TEXTS
        self._spells_out = caution >= Caution.SPELL_OUT_ALIASES
        self._comments = comments(text)
        self._newline = newline_of(text)

    def mapping(self, node: WrittenValue, before: Members, after: Members) -> None:
        places: dict[str, int] = {}
        entries = list(zip(node.children[::2], node.children[1::2], strict=True))
        for index, (key, value) in enumerate(entries):
            name = key.text if key.text in before else key.text.lower().replace("-", "_")
            places[name] = 2 * index + 2
            if name not in after:
                if name in before:
                    self._remove(node, key.start, value.end, last=index == len(entries) - 1)
            elif not self._patched(value, before.get(name), after[name]):
                new = after[name]
                if isinstance(new, dict) and not value.text and not value.has_alias:
                    new = changes(before.get(name) or {}, new)
                self._replace(node, key, value, new)
        # A new key goes after the nearest one that precedes it in `after`.
        place, changed = 0, changes(before, after)
        added: dict[int, Members] = defaultdict(dict)
        for name in after:
            place = places.get(name, place)
            if name in changed and name not in places:
                added[place][name] = changed[name]
        for place, members in added.items():
            self._insert(node, place, members)

    def _patched(self, node: WrittenValue, before: Any, after: Any) -> bool:
        """Edits inside the value. False if it has to be replaced whole."""
        if before == after and not (self._spells_out and node.has_alias):
            return True
        if node.is_mapping and isinstance(before, dict) and isinstance(after, dict):
            self.mapping(node, before, after)
            return True
        return node.is_sequence and isinstance(after, list) and self._sequence(node, before, after)

    def _sequence(self, node: WrittenValue, before: list[Any], after: list[Any]) -> bool:
        items = node.children
        if len(items) != len(before):  # An item may stand for several, so only appending is sure.
            if extended := len(after) > len(before) and after[: len(before)] == before:
                self._insert(node, len(items), after[len(before) :])
            return extended
        old = [
            "" if self._spells_out and item.has_alias else repr(value)
            for item, value in zip(items, before, strict=True)
        ]
        matcher = difflib.SequenceMatcher(None, old, list(map(repr, after)))
        differences = [opcode[1:] for opcode in matcher.get_opcodes() if opcode[0] != "equal"]
        for start, end, first, last in differences:
            replaced = min(end - start, last - first)
            for item, new in zip(items[start:end], after[first:last], strict=False):
                self._replace(node, None, item, new)
            for item in items[start + replaced : end]:
                self._remove(node, self._item_start(node, item), item.end, last=item is items[-1])
            if new_items := after[first + replaced : last]:
                self._insert(node, end, new_items)
        return True

    def _replace(
        self, parent: WrittenValue, key: WrittenValue | None, old: WrittenValue, new: Any
    ) -> None:
        start = key.start if key else self._item_start(parent, old)
        is_text = isinstance(new, str)
        one_line = not isinstance(new, dict | list) and not (is_text and "\n" in new)
        if parent.is_flow or (is_text and self._quotes) or (one_line and old.start < old.end):
            quoted = is_text and (self._quotes or getattr(old.event, "style", "") == '"')
            if parent.is_flow or quoted or not is_text:
                written = dump(new, flow=True, quoted=quoted)
            else:
                written = dump([new])[2:-1]
            if self._text.find("\n", start, old.end) < 0 or parent.is_flow:
                self._edit(old.start, old.end, " " * (old.start == old.end) + written)
                return
            lines = f"{self._text[key.start : key.end]}: {written}\n" if key else f"- {written}\n"
        else:
            lines = dump({key.text: new} if key else [new])
        # The comment at the end of its first line stays there.
        first, rest = lines.split("\n", 1)
        remark = self._comments_in(start, next_line(self._text, start))
        gap = self._text[start : remark[0].start()] if remark else ""
        first += gap[len(gap.rstrip()) :] + remark[0][0] if remark else ""
        written = first + "\n" + textwrap.indent(rest, self._indent(start))
        self._edit(start, next_line(self._text, old.end), written, spared=len(remark))

    def _remove(self, parent: WrittenValue, start: int, end: int, *, last: bool) -> None:
        if parent.is_flow:
            comma = -1 if last else self._text.find(",", end)
            self._edit(start, max(comma + 1, end), "")
        else:
            self._edit(line_start(self._text, start), next_line(self._text, end), "")

    def _insert(self, parent: WrittenValue, index: int, new: Members | list[Any]) -> None:
        """Adds members or items after the first `index` children."""
        previous = parent.children[index - 1] if index else None
        if parent.is_flow:
            written = dump(new, flow=True)[1:-1]
            if previous:
                self._edit(previous.end, previous.end, f", {written}")
            else:
                inside = parent.children[0].start if parent.children else parent.end - 1
                self._edit(inside, inside, written + ", " * bool(parent.children))
            return
        first = parent.children[0]
        start = first.start if parent.is_mapping else self._item_start(parent, first)
        at = next_line(self._text, previous.end) if previous else line_start(self._text, start)
        self._edit(at, at, textwrap.indent(dump(new), self._indent(start)))

    def _edit(self, start: int, end: int, written: str, spared: int = 0) -> None:
        """Comments in the replaced text move above it, but for the first `spared`."""
        top = line_start(self._text, start)
        head = self._text[top : next_line(self._text, top)]
        indent = head[: len(head) - len(head.lstrip(" "))]
        moved = "".join(f"{indent}{one[0]}\n" for one in self._comments_in(start, end)[spared:])
        for span, text in ((Span(top, top), moved), (Span(start, end), written)):
            if text or span.start < span.end:
                self.edits.append(Edit(span, text.replace("\n", self._newline)))

    def _comments_in(self, start: int, end: int) -> list[re.Match[str]]:
        first, last = (
            bisect.bisect_left(self._comments, at, key=lambda one: one.start())
            for at in (start, end)
        )
        return self._comments[first:last]

    def _item_start(self, parent: WrittenValue, item: WrittenValue) -> int:
        return item.start if parent.is_flow else self._text.rfind("-", 0, item.start)

    def _indent(self, position: int) -> str:
        return " " * (position - line_start(self._text, position))
