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
from gbnf_lab.doctor.finding import Rank
from gbnf_lab.doctor.summary import summarise
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Branch, Step
from gbnf_lab.session.review import BEFORE_REPLY
from gbnf_lab.text import one_line, quote
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import View
from gbnf_lab.tui.panes.transcript import PENDING_SIGN, Cell, Rows, TurnRows
from gbnf_lab.tui.state import State
from gbnf_lab.tui.styles import palette

SHORT_REPLY = 40


class Block(NamedTuple):
    body: TurnRows
    notes: list[list[Cell]]
    misfit: int | None  # The first step that the edited grammar refuses.


class Output(View, ScrollView, can_focus=True):
    BINDINGS = bindings("output")
    hint = "←→ token  [ ] hot spots  {rewind} rewind  {force} force  {why-not} why not"

    def __init__(self) -> None:
        super().__init__()
        self._blocks: list[Block] = []
        self._starts = [0]
        self._welcome: list[list[Cell]] = []
        self._shown_selection: tuple[int, int | None] = (0, None)

    def on_resize(self) -> None:
        self.catch_up(self.lab.state)

    def inputs(self, state: State) -> tuple[object, ...]:
        looks = (
            state.turn,
            state.step_index,
            state.cursor_rule,
            state.show_rejected,
            self.size.width,
        )
        misfits = state.review and state.review.misfits
        welcome = not state.turns and (state.preset.description, state.preset.grammar.dialect)
        return (
            tuple(map(id, state.turns)),
            id(state.running),
            misfits,
            state.failure,
            welcome,
            *looks,
        )

    def redraw(self, state: State) -> None:
        following = self.scroll_y >= self.max_scroll_y
        order = state.running.order if state.running else None
        blocks = []
        for turn in range(max(len(state.turns), order.turn + 1 if order else 0)):
            if state.running and order and order.turn == turn:
                blocks.append(
                    Block(self._body(turn, order.request, state.running.steps), [[]], None)
                )
            else:
                blocks.append(self._finished(state, turn, state.turns[turn].branch))
        self._blocks = blocks
        self._welcome = self._closing_rows(state)
        self._measure(follow=following)
        selection = state.turn, state.step_index
        if selection != self._shown_selection and (y := self._row_of(*selection)) is not None:
            self.scroll_to_region(Region(0, y, 1, 1), animate=False, immediate=True)
        self._shown_selection = selection
        self.refresh()

    def stream(self, state: State) -> None:
        """Adds the steps that have arrived, and repaints only the rows that they touch."""
        if not state.running or state.running.order.turn >= len(self._blocks):
            return
        turn = state.running.order.turn
        body = self._blocks[turn].body
        if len(body.steps) < len(state.running.steps):
            first = self._starts[turn] + len(body.rows) - 1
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
        state, base = self.lab.state, self.rich_style
        styles = palette(self.app.current_theme.dark)
        segments = []
        for text, name, steps in cells:
            style = base + styles[name]
            if steps and name != "struck" and (name, text) != ("faint", "›"):
                block = self._blocks[turn]
                if block.misfit is not None and steps[-1] >= block.misfit:
                    style = base + styles["error" if block.misfit in steps else "faint"]
                rule, matched = state.cursor_rule, block.body.steps[steps[-1]].matched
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
                self.lab.inspecting.select(turn, hit.steps[0])

    def _cells(self, y: int) -> tuple[int, list[Cell]]:
        turn = bisect_right(self._starts, y) - 1
        row = y - self._starts[turn]
        if turn == len(self._blocks):
            return turn, self._welcome[row] if row < len(self._welcome) else []
        body, notes, _ = self._blocks[turn]
        if row == len(body.rows) - 1 and body.pending:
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

    def _measure(self, *, follow: bool) -> None:
        self._starts = [0, *accumulate(len(b.body.rows) + len(b.notes) for b in self._blocks)]
        size = Size(0, self._starts[-1] + len(self._welcome))
        # While everything fits there is nothing to scroll, and a new size would cost a layout.
        if max(size.height, self.virtual_size.height) > self.size.height:
            self.virtual_size = size
            if follow:
                self.scroll_end(animate=False, immediate=True, x_axis=False)

    @property
    def _width(self) -> int:
        return (self.size.width or 60) - 2

    def _body(self, turn: int, request: Request, steps: Sequence[Step]) -> TurnRows:
        look = self._width, self.lab.state.show_rejected
        body = self._blocks[turn].body if turn < len(self._blocks) else None
        if not body or not body.serves(request, steps, *look):
            body = TurnRows(request, *look)
        body.extend(steps)
        return body

    def _finished(self, state: State, turn: int, branch: Branch) -> Block:
        notes, key = Rows(self._width), self.lab.key
        colour = "good" if branch.complete else "doubt" if branch.can_continue else "bad"
        go_on = f" · {key('continue')} continues" if branch.can_continue else ""
        overruled = sum(step.overruled is not None for step in branch.steps[:SHORT_REPLY])
        if state.show_rejected and 2 < len(branch.steps) < min(2 * overruled, SHORT_REPLY):
            # Among so many struck-out tokens, the reply itself is hard to make out.
            notes.prose("reads", one_line(branch.text), "text")
        notes.prose("", summarise(branch) + go_on, colour)
        if branch.notice:
            notes.prose("", branch.notice, "doubt")
        misfit = state.misfit(branch) if branch.request.grammar else None
        if misfit:
            text = (
                f"✗ The edited grammar refuses {quote(misfit.token.text)}: {misfit.refusal.reason}."
            )
            resume = f"{key('continue')} resumes from there."
            after = "That is in the prompt or prefill." if misfit.index == BEFORE_REPLY else resume
            notes.prose("", f"{text} {after}", "bad")
        for finding in state.findings(branch)[:2]:
            fix = (
                f" · {key('fix')} {finding.remedy.title}"
                if finding.remedy and turn == state.turn
                else ""
            )
            notes.prose(
                "", f"! {finding.code}{fix}", "bad" if finding.rank is Rank.FAILURE else "doubt"
            )
        body = self._body(turn, branch.request, branch.steps)
        return Block(body, [*notes.rows, []], misfit.index if misfit else None)

    def _closing_rows(self, state: State) -> list[list[Cell]]:
        rows = Rows(self._width)
        if state.failure:
            rows.prose("", f"✗ {state.failure.message}", "bad")
        elif not self._blocks:
            rows.prose("", f"\n{state.preset.description}\n".removesuffix("\n\n"), "text")
            rows.prose(
                "", f"Press {self.lab.key('run')} to run the prompt under the grammar.", "label"
            )
            rows.prose(
                "",
                "\nTokens are shaded by how much of the model's probability was rejected. "
                "A rejected first choice is struck out beside the token that replaced it.",
                "faint",
            )
            if state.preset.grammar.dialect is Dialect.JSON:
                offer = f"{self.lab.key('hint')} puts it in the prompt."
                rows.prose("", f"\nThe model never sees the schema: {offer}", "doubt")
        return rows.rows
