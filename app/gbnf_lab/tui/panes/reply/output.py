"""The conversation, token by token. Only the visible rows are drawn."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from textual import events
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.doctor.summary import summarise
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Branch, Step
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import Identical, Pane
from gbnf_lab.tui.panes.reply.transcript import (
    NOTE_ROWS,
    PENDING_SIGN,
    Cell,
    Rows,
    TurnRows,
    untokenized,
)
from gbnf_lab.tui.styles import palette


class TurnBlock(NamedTuple):
    """One turn as it is shown."""

    body: TurnRows
    notes: list[list[Cell]]
    misfit: int | None  # The first step that the edited grammar refuses.


class Output(Pane, ScrollView, can_focus=True):
    """The conversation, in which a token can be selected."""

    BINDINGS = bindings("output")
    hint = "←→ token  [ ] hot spot  {why-not} why not  {force} force  {keep-case} keep as case"

    def __init__(self) -> None:
        super().__init__()
        self._blocks: list[TurnBlock] = []
        self.cursor_rule = ""  # Its tokens are lit.
        self.show_rejected = True
        self.explains = False  # The findings' messages follow the reply, for want of an inspector.
        self._starts = [0]
        self._last_rows: list[list[Cell]] = []
        self._shown_selection: tuple[int, int | None] = (0, None)

    def on_resize(self) -> None:
        self.catch_up(self.state)
        self._reveal_selection()

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        appearance = (
            state.turn,
            state.step_index,
            self.cursor_rule,
            self.show_rejected,
            self.size.width,
            self.explains and state.findings,
        )
        preset, misfits = state.preset, state.review and state.review.misfits
        welcome = not (state.turns or state.running) and (
            (preset.description, preset.grammar.dialect, preset.original, state.model)
        )
        return (
            tuple(map(Identical, state.turns)),
            Identical(state.running),
            misfits,
            welcome,
            *appearance,
        )

    def redraw(self, state: SessionState) -> None:
        following = self.scroll_y >= self.max_scroll_y
        order = state.running.order if state.running else None
        blocks = []
        for turn in range(max(len(state.turns), order.turn + 1 if order else 0)):
            if state.running and order and order.turn == turn:
                blocks.append(
                    TurnBlock(self._body(turn, order.request, state.running.steps), [], None)
                )
            else:
                blocks.append(self._finished(state, turn, state.turns[turn].branch))
        self._blocks = blocks
        self._last_rows = self._closing_rows(state)
        self._measure(follow=following)
        if (selection := (state.turn, state.step_index)) != self._shown_selection:
            self._shown_selection = selection
            self._reveal_selection()
        self.refresh()

    def stream(self, state: SessionState) -> None:
        """Adds the steps that have arrived, and repaints only the rows that they touch."""
        if not state.running or state.running.order.turn >= len(self._blocks):
            return
        turn = state.running.order.turn
        body = self._blocks[turn].body
        if len(body.steps) < len(state.running.steps):
            first = self._starts[turn] + body.current
            body.extend(state.running.steps)
            self._measure(follow=self.scroll_y >= self.max_scroll_y)
            self.refresh_lines(first, self._starts[-1] - first)

    def neighbour(self, turn: int, index: int, rows: int) -> int:
        """The first step of the row so many above or below."""
        row_of = self._blocks[turn].body.row_of
        if index >= len(row_of):
            return index
        if rows > 0:
            return bisect_right(row_of, row_of[index] + rows - 1)
        above = bisect_right(row_of, row_of[index] + rows) - 1
        return bisect_right(row_of, row_of[above] - 1) if above >= 0 else -1

    def render_line(self, y: int) -> Strip:
        turn, cells = self._cells(y + self.scroll_offset.y)
        state, base = self.state, self.rich_style
        styles = palette(self.app.current_theme.dark)
        segments = []
        for text, name, steps in cells:
            style = base + styles[name]
            if steps and name not in ("struck", "refused"):
                block = self._blocks[turn]
                if block.misfit is not None and steps[-1] >= block.misfit:
                    style = base + styles["error" if block.misfit in steps else "faint"]
                rule, matched = self.cursor_rule, block.body.steps[steps[-1]].matched
                if rule and any(rule in terminal.path for terminal in matched):
                    style += styles["lit"]
                if (
                    turn == state.turn
                    and state.step_index is not None
                    and state.step_index in steps
                ):
                    style += styles["selected"]
            segments.append(Segment(text, style))
        return Strip(segments).adjust_cell_length(self.size.width, base)

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            turn, cells = self._cells(offset.y + self.scroll_offset.y)
            ends = accumulate(cell_len(cell.text) for cell in cells)
            hit = next(
                (cell for cell, end in zip(cells, ends, strict=True) if offset.x < end), None
            )
            if hit and hit.steps:
                select = self.host.session.selection.select
                self.host.attempt(lambda: select(turn, hit.steps[0]))

    def _cells(self, y: int) -> tuple[int, list[Cell]]:
        turn = bisect_right(self._starts, y) - 1
        row = y - self._starts[turn]
        if turn == len(self._blocks):
            return turn, self._last_rows[row] if row < len(self._last_rows) else []
        body, notes, _ = self._blocks[turn]
        if row == body.current and body.pending:
            return turn, [*body.rows[row], Cell(PENDING_SIGN, "faint", body.pending)]
        return turn, body.rows[row] if row < len(body.rows) else notes[row - len(body.rows)]

    def _row_of(self, turn: int, index: int | None) -> int | None:
        if (
            index is None
            or turn >= len(self._blocks)
            or index >= len(self._blocks[turn].body.row_of)
        ):
            return None
        return self._starts[turn] + self._blocks[turn].body.row_of[index]

    def _reveal_selection(self) -> None:
        """With the notes under it. In a long turn, the reply gets the room, not the prompt."""
        if (y := self._row_of(*self._shown_selection)) is None:
            return
        if not self._shown_selection[1]:
            self.scroll_to(y=y, animate=False, immediate=True)
        height = min(1 + NOTE_ROWS, self.size.height)
        self.scroll_to_region(Region(0, y, 1, height), animate=False, immediate=True)

    def _measure(self, *, follow: bool) -> None:
        self._starts = [0, *accumulate(len(b.body.rows) + len(b.notes) for b in self._blocks)]
        size = Size(0, self._starts[-1] + len(self._last_rows))
        # While everything fits there is nothing to scroll, and a new size would cost a layout.
        if max(size.height, self.virtual_size.height) > self.size.height:
            self.virtual_size = size
            if follow:
                self.scroll_end(animate=False, immediate=True, x_axis=False)

    @property
    def _width(self) -> int:
        return (self.size.width or 60) - 2

    def _body(self, turn: int, request: Request, steps: Sequence[Step]) -> TurnRows:
        layout = self._width, self.show_rejected
        body = self._blocks[turn].body if turn < len(self._blocks) else None
        if not body or not body.serves(request, steps, *layout):
            body = TurnRows(request, *layout)
        body.extend(steps)
        return body

    def _finished(self, state: SessionState, turn: int, branch: Branch) -> TurnBlock:
        notes = Rows(self._width)
        is_explained = self.explains and turn == state.turn and branch.detail  # By a finding.
        if (text := untokenized(branch)) and not is_explained:
            notes.prose("", text, "bad" if branch.detail else "text")
        if turn != state.turn:  # The selected turn's verdict stands under the pane.
            notes.prose("", summarise(branch), "faint")
        elif branch.notice:
            notes.prose("", branch.notice, "faint")
        misfit = state.misfit(branch) if branch.request.grammar else None
        body = self._body(turn, branch.request, branch.steps)
        return TurnBlock(
            body,
            notes.rows + [[]] * (turn < len(state.turns) - 1),
            misfit.index if misfit else None,
        )

    def _what_running_does(self, state: SessionState) -> str:
        if not state.preset.original:
            return "run the prompt under the grammar"
        if self.host.session.models.options.server:
            return "send the request to the server as it is"
        models = self.host.keymap.label("models")
        return f"run the request on a local model, or {models} to name the server that it is for"

    def _closing_rows(self, state: SessionState) -> list[list[Cell]]:
        rows = Rows(self._width)
        for finding in state.findings if self.explains and not state.running else ():
            rows.prose("", f"{finding.code}: {finding.message}", "doubt")
        if not (self._blocks or state.failure):
            key = self.host.keymap.label
            if state.preset.description:
                rows.prose("", f"{state.preset.description}\n", "text")
            rows.prose("", f"Press {key('run')} to {self._what_running_does(state)}.", "label")
            rows.prose(
                "",
                "\nA token is shaded where the grammar rejected much of what the model wanted, and "
                "a rejected first choice is struck out below it.",
                "faint",
            )
            if state.preset.grammar.dialect is Dialect.JSON and not state.preset.original:
                offer = f"{key('hint')} puts it in the prompt."
                rows.prose("", f"\nThe model never sees the schema: {offer}", "doubt")
        return rows.rows
