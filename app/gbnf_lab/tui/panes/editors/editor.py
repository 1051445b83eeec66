"""A TextArea that gives back exactly the text it was given, and draws marks over it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.geometry import Offset, Region
from textual.strip import Strip
from textual.widgets import TextArea
from textual.widgets.text_area import Edit, EditResult, Location

from gbnf_lab.grammar.diagnostics import locate
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.models.prefixes import shared_length
from gbnf_lab.tui.styles import palette

Highlighter = Callable[[str], list[tuple[int, int, str]]]
Mark = tuple[Span, str]

# TextArea turns some of these into line breaks, and sends the rest to the terminal. In its
# document they are private-use stand-ins, which are drawn as pictures.
_ODD = [
    *range(9),
    *range(11, 32),
    *range(0x7F, 0xA0),
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
    0xFEFF,
]
_HIDE = {code: 0x10FF00 + index for index, code in enumerate(_ODD)}
_RESTORE = {stand_in: code for code, stand_in in _HIDE.items()}
_PICTURES = {stand_in: 0x2400 + code if code < 32 else ord("␦") for code, stand_in in _HIDE.items()}
_STAND_IN = re.compile("[\U0010ff00-\U0010ff7f]")
MAX_HIGHLIGHTED = 2000  # Characters of one line.


def _shared_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters two texts share at the start, and then at the end."""
    start = shared_length(old, new)
    return start, shared_length(old[start:][::-1], new[start:][::-1])


class Editor(TextArea):
    """A text editor that keeps line endings and odd characters, and shows layers of marks."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+a", "select_all", show=False)]

    def __init__(self, source: str = "", **options: Any) -> None:
        self.highlighter: Highlighter | None = None
        self._marks: dict[str, dict[int, list[tuple[int, int, str]]]] = {}
        self._crlf = self._is_editing_one_row = False
        self._drawn_rows: LRUCache[object, Strip] = LRUCache(500)
        # The style of the cursor's line would paint over its colours and marks.
        super().__init__(self._take(source), compact=True, highlight_cursor_line=False, **options)
        self.cursor_blink = False

    @property
    def source(self) -> str:
        text = self.text
        if self._crlf:
            text = text.replace("\n", "\r\n")
        return text.translate(_RESTORE) if not text.isascii() and _STAND_IN.search(text) else text

    @property
    def selected_text(self) -> str:
        return super().selected_text.translate(_RESTORE)

    @property
    def cursor_offset(self) -> int:
        return self._offset(self.cursor_location)

    @property
    def selected_span(self) -> Span:
        return Span(*map(self._offset, sorted(self.selection)))

    def select_span(self, span: Span) -> None:
        self.go_to(span.start)
        self.move_cursor(_place(self.source, span.end), select=True)

    def open(self, source: str) -> None:
        """Starts afresh, with no undo."""
        self._marks = {}
        self.load_text(self._take(source))

    def change_to(self, source: str) -> None:
        """As one step that can be undone, touching only the part that differs."""
        if source == self.source:
            return
        old, new = self.text, self._take(source)
        start, end = _shared_ends(old, new)
        self.history.checkpoint()
        self.replace(new[start : len(new) - end], _place(old, start), _place(old, len(old) - end))
        self.history.checkpoint()

    def edit(self, edit: Edit) -> EditResult:
        # Terminals paste line breaks as carriage returns.
        edit.text = edit.text.replace("\r\n", "\n").replace("\r", "\n").translate(_HIDE)
        rows = {edit.top[0], edit.bottom[0], *(row for row, _ in self.selection)}
        if len(rows) > 1 or "\n" in edit.text or not self.is_mounted:
            return super().edit(edit)
        # TextArea would repaint every row for a key that changes one.
        before, self._is_editing_one_row = self._surroundings(), True
        try:
            result = super().edit(edit)
        finally:
            self._is_editing_one_row = False
        if self._surroundings() != before or not self.document[edit.top[0]]:
            self.refresh()
        else:
            first = self.wrapped_document.location_to_offset((edit.top[0], 0)).y
            self.refresh_lines(first, len(self.wrapped_document.get_offsets(edit.top[0])) + 1)
        return result

    def refresh(self, *regions: Region, **options: bool) -> Self:
        if self._is_editing_one_row and not regions and not options.get("layout"):
            return self
        return super().refresh(*regions, **options)

    def go_to(self, offset: int) -> None:
        self.move_cursor(_place(self.source, offset), center=True)

    def mark(self, layer: str, marks: Iterable[Mark], source: str, *, reveal: bool = False) -> None:
        """The spans index `source`. Those in a part that has since been edited are left out."""
        rows = defaultdict(list)
        for (row, first), (last_row, last), style in self._locate(list(marks), source):
            for at in range(row, last_row + 1):
                end = last if at == last_row else len(self.document[at])
                start = first if at == row else 0
                rows[at].append((start, max(end, start + 1), style))
        if rows != self._marks.get(layer, {}):
            self._marks[layer] = rows
            self.repaint()
        if reveal and rows and not self.has_focus:
            y = self.wrapped_document.location_to_offset((min(rows), 0)).y
            if not self.scroll_y <= y < self.scroll_y + self.size.height:
                self.scroll_to(y=y - self.size.height // 3, animate=False)

    def repaint(self) -> None:
        self.notify_style_update()  # Clears TextArea's line cache, which knows nothing of marks.
        self.refresh()

    def notify_style_update(self) -> None:
        self._drawn_rows.clear()
        super().notify_style_update()

    def render_line(self, y: int) -> Strip:
        """After an edit TextArea draws every row anew, and reads the whole text for each."""
        offset = Offset(0, y + self.scroll_offset.y)
        if offset.y >= self.virtual_size.height:
            return super().render_line(y)
        row, column = self.wrapped_document.offset_to_location(offset)
        (first, _), (last, _) = sorted(self.selection)
        if first <= row <= last or row == (self.matching_bracket_location or (None,))[0]:
            return super().render_line(y)
        breaks = tuple(self.wrapped_document.get_offsets(row))  # They trail a change of width.
        key = row, column, self.document[row], breaks, self.wrap_width, self.gutter_width
        if (strip := self._drawn_rows.get(key)) is None:
            strip = self._drawn_rows[key] = super().render_line(y)
        return strip

    def get_line(self, line_index: int) -> Text:
        text = self.document.get_line(line_index)
        line = Text(text.translate(_PICTURES), end="", no_wrap=True)
        styles = palette(self.app.current_theme.dark)
        spans = self.highlighter(text[:MAX_HIGHLIGHTED]) if self.highlighter else []
        marks = [
            mark for _, rows in sorted(self._marks.items()) for mark in rows.get(line_index, ())
        ]
        for start, end, style in (*spans, *marks):
            # A problem at the end of a line has no character of its own.
            line.stylize(styles[style], max(min(start, len(text) - 1), 0), end)
        return line

    def _surroundings(self) -> tuple[object, ...]:
        """What an edit of one row can change outside that row."""
        return self.virtual_size, self.scroll_offset, self.matching_bracket_location

    def _offset(self, location: Location) -> int:
        row, column = location
        return sum(map(len, self.document.lines[:row])) + row * (1 + self._crlf) + column

    def _take(self, source: str) -> str:
        self._crlf = 0 < source.count("\r\n") == source.count("\n")
        return (source.replace("\r\n", "\n") if self._crlf else source).translate(_HIDE)

    def _locate(self, marks: list[Mark], source: str) -> Iterable[tuple[Location, Location, str]]:
        if not marks:
            return
        now = self.source
        start, end = (len(now), 0) if now == source else _shared_ends(source, now)
        for span, style in marks:
            shift = 0 if span.end <= start else len(now) - len(source)
            if span.end <= start or span.start >= len(source) - end:
                yield (
                    _place(now, span.start + shift),
                    _place(now, min(span.end + shift, len(now))),
                    style,
                )


def _place(text: str, offset: int) -> Location:
    line, column = locate(text, min(offset, len(text)))
    return line - 1, column - 1
