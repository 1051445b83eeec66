"""Lays a turn out in rows of cells, a step at a time, so that streaming never redoes old work."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Branch, Step, StopReason
from gbnf_lab.text import inert, one_line, shorten
from gbnf_lab.tui.styles import heat

GUTTER = 7
NO_STEPS = range(0)
END_SIGN = "∎"
PENDING_SIGN = "◌"
REFUSED_SIGN = "╰"
NOTE_ROWS = 2
MAX_PROMPT_LINES = 12
MAX_ERROR = 300


class Cell(NamedTuple):
    """A stretch of text in one style, with the steps that wrote it."""

    text: str
    style: str
    steps: range = NO_STEPS  # Several, where a character took several tokens.


class Rows:
    """Rows of cells under a label in the gutter, wrapped between cells where that is possible."""

    def __init__(self, width: int) -> None:
        self.rows: list[list[Cell]] = []
        self.current = 0  # The row being filled. Those after it hold its notes.
        self._room = max(width - GUTTER, 2)
        self._used = 0
        self._note_ends: list[int] = []

    def begin(self, label: str = "") -> None:
        self.current, self._used, self._note_ends = len(self.rows), 0, []
        self.rows.append([Cell(label.ljust(GUTTER), "label")])

    def add(self, text: str, style: str, steps: range = NO_STEPS, note: str = "") -> int:
        """Returns the row on which the text starts. `note` is struck out under that place."""
        places = []
        for index, part in enumerate(inert(text).replace("\t", "→").split("\n")):
            if index:
                if steps:
                    places.append(
                        self._put("↵", "faint" if style == "text" else style, steps, note)
                    )
                    note = ""
                self.begin()
            for piece in chop_cells(part, self._room) if len(part) * 2 > self._room else [part]:
                if piece:
                    places.append(self._put(piece, style, steps, note))
                    note = ""
        if note:
            self._annotate(self._used, note, steps)
        return places[0] if places else self.current

    def prose(self, label: str, text: str, style: str) -> None:
        self.begin(label)
        for word in re.findall(r"\S+ ?|\s", text):
            self.add(word, style)

    def _put(self, text: str, style: str, steps: range, note: str) -> int:
        if self._used + (width := cell_len(text)) > self._room:
            self.begin()
        self.rows[self.current].append(Cell(text, style, steps))
        if note:
            self._annotate(self._used, note, steps)
        self._used += width
        return self.current

    def _annotate(self, column: int, text: str, steps: range) -> None:
        """Takes the first row of notes that has room there. The inspector has those left out."""
        ends = self._note_ends
        lane = next((lane for lane, end in enumerate(ends) if end < column), len(ends))
        if lane == NOTE_ROWS:
            return
        if lane == len(ends):
            ends.append(0)
            self.rows.append([Cell(" " * GUTTER, "text")])
        text = shorten(text, max(self._room - column, 2))
        # The sign is there because not every terminal strikes text out.
        self.rows[self.current + 1 + lane] += [
            Cell(" " * (column - ends[lane]), "text"),
            Cell(REFUSED_SIGN, "refused", steps[-1:]),
            Cell(text, "struck", steps[-1:]),
        ]
        ends[lane] = column + 1 + cell_len(text)


class TurnRows(Rows):
    """A prompt and its reply, with each rejected first choice under the token that stands."""

    def __init__(self, request: Request, width: int, show_rejected: bool) -> None:
        super().__init__(width)
        self._layout = request.prompt, request.prefill, bool(request.grammar), width, show_rejected
        self._constrained = request.grammar is not None
        self._show_rejected = show_rejected
        self.steps: list[Step] = []
        self.row_of: list[int] = []
        self._character_start = 0
        self._marked_complete = False
        lines = shorten(request.prompt, 4000).split("\n")
        if len(lines) > MAX_PROMPT_LINES:
            lines[2 : 3 - MAX_PROMPT_LINES] = ["…"]
        self.prose("you", "\n".join(lines), "free")
        self.prose("model", request.prefill, "forced")

    @property
    def pending(self) -> range:
        """The steps of a character that is not whole yet."""
        return range(self._character_start, len(self.steps))

    def serves(
        self, request: Request, steps: Sequence[Step], width: int, show_rejected: bool
    ) -> bool:
        layout = request.prompt, request.prefill, bool(request.grammar), width, show_rejected
        done = len(self.steps)
        return (
            layout == self._layout
            and done <= len(steps)
            and (not done or steps[done - 1] is self.steps[-1])
        )

    def extend(self, steps: Sequence[Step]) -> None:
        for step in steps[len(self.steps) :]:
            self._mark_changes(step)
            index = len(self.steps)
            self.steps.append(step)
            note = ""
            if self._show_rejected and (refused := step.overruled):
                name = END_SIGN if refused.token.is_end else one_line(refused.token.text)
                note = shorten(name.replace(" ", "␣"), 16)
            text = END_SIGN if step.token.is_end else step.text
            self.row_of.append(self.add(text, self._style(step), self.pending, note))
            if text:
                self._character_start = index + 1

    def _mark_changes(self, step: Step) -> None:
        previous = self.steps[-1] if self.steps else None
        if previous and step.constrained and not previous.constrained:
            self.add("▸", "label")
        if previous and previous.complete and not self._marked_complete and _only_pads(step):
            self.add("✓", "good")
            self._marked_complete = True

    def _style(self, step: Step) -> str:
        if step.forced:
            return "forced"
        return "free" if self._constrained and not step.constrained else heat(step.rejected_mass)


def untokenized(branch: Branch) -> str:
    """What stands for a reply of which an engine gave no tokens: its error, or its text."""
    if branch.steps:
        return ""
    if branch.stop_reason is StopReason.ERROR:
        return shorten(one_line(branch.detail), MAX_ERROR)
    return branch.text.removeprefix(branch.request.prefill)


def _only_pads(step: Step) -> bool:
    """Nothing but whitespace was on offer, unlike between the words of free text."""
    offered = (one.token for one in step.allowed if not one.token.is_end)
    return step.text.isspace() and all(token.piece.isspace() for token in offered)
