"""Running, steering and inspecting replies."""

from functools import partial

from gbnf_lab.constraints.protocol import spans_of
from gbnf_lab.errors import LabError
from gbnf_lab.models.protocol import Prompt
from gbnf_lab.session.core.workers import Action
from gbnf_lab.storage.yaml_reader import parse_value
from gbnf_lab.text import one_line, percent, plural, shorten
from gbnf_lab.tui.actions.base import Actions, Handlers
from gbnf_lab.tui.dialogs.picker import PickerEntry
from gbnf_lab.tui.panes.base import DOUBT, FAINT, line
lazy from gbnf_lab.generation.why_not import WhyNot


class ReplyActions(Actions):
    """The commands on the conversation and its replies."""

    def handlers(self) -> Handlers:
        session = self.session
        chat, steering, selection = session.chat, session.steering, session.selection
        moves: Handlers = {
            "previous-token": partial(selection.move, -1),
            "next-token": partial(selection.move, 1),
            "row-up": partial(self._move_rows, -1),
            "row-down": partial(self._move_rows, 1),
            "first-token": partial(selection.visit, 0),
            "last-token": lambda: selection.visit(len(self.state.steps) - 1),
            "previous-hot": partial(self._hot_spot, -1),
            "next-hot": partial(self._hot_spot, 1),
        }
        return {name: partial(self._move, move) for name, move in moves.items()} | {
            "run": self._run,
            "send": chat.send,
            "replace-turn": chat.replace_turn,
            "regenerate": chat.regenerate,
            "stop": self._stop,
            "continue": steering.pause_or_continue,
            "step": steering.step,
            "rewind": steering.rewind,
            "force": self._ask_force,
            "compare-free": steering.compare_free,
            "compare-branch": self._compare_branch,
            "send-schema": session.engines.compare_with_schema,
            "go-local": session.engines.go_local,
            "live": session.live.toggle,
            "break-overruled": steering.toggle_overruled_breakpoint,
            "break-mass": self._ask_mass,
            "candidates": partial(self.workspace.show, "token", focus=True),
            "findings": partial(self.workspace.show, "findings", focus=True),
            "hide-rejected": self._toggle_rejected,
            "why-not": self._ask_why_not,
            "odds": self._weigh_answers,
            "view-prompt": self._view_prompt,
            "copy": self._copy,
            "edit-turn": self._ask_edit,
            "delete-turn": self._ask_delete,
            "new-chat": self._ask_clear,
            "earlier": self._pick_earlier,
            "score": self._score,
            "keep-case": self._ask_case,
        }

    def _run(self) -> None:
        if self.workspace.view == "cases" and self.state.cases:
            self._score()
        else:
            self.session.chat.try_prompt()

    def _stop(self) -> None:
        if self.workspace.find_bar.display:
            self.workspace.find_bar.close()
        else:
            self.session.runs.stop()
            self.host.light((), "")

    def _score(self) -> None:
        self.workspace.show("cases")
        self.session.scoring.score()

    def _ask_case(self) -> None:
        scoring, about = self.session.scoring, "Its right answer. Correct the model's, if need be."
        self.ask("Keep as a case", scoring.keep_case, scoring.answer(), about, lines=True)

    def _move(self, move: Action) -> None:
        move()
        if self.state.step and self.workspace.inspector.current != "compare":
            self.workspace.inspector.turn_to("token")

    def _move_rows(self, by: int) -> None:
        turn, index = self.state.turn, self.state.step_index
        target = by if index is None else self.workspace.output.neighbour(turn, index, by)
        self.session.selection.reach(target, by)

    def _hot_spot(self, direction: int) -> None:
        if not self.session.selection.visit_hot_spot(direction):
            self.tell("The grammar refused little of what the model wanted in this reply.")

    def _toggle_rejected(self) -> None:
        self.workspace.output.show_rejected = not self.workspace.output.show_rejected

    def _compare_branch(self) -> None:
        picked = self.workspace.selected if self.workspace.inspector.has_focus_within else None
        if isinstance(picked, int):
            self.session.selection.compare_with(picked)
        self.workspace.show("compare" if isinstance(picked, int) else "branches", focus=True)

    def _ask_force(self) -> None:
        self.state.require_steerable()
        about = "The reply goes on from this text, in place of the selected token."
        self.ask("Force text", self.session.steering.force, about=about, lines=True)

    def _ask_mass(self) -> None:
        def take(text: str) -> None:
            number = text.strip().removesuffix("%")
            try:
                mass = parse_value(number, float, {"low": 0, "high": 100}) / 100 if number else None
            except ValueError as error:
                raise LabError("Not a percentage", f"It {error}.") from error
            self.session.steering.set_mass_breakpoint(mass)

        mass = self.state.breakpoints.mass
        about = "A percentage. Leave it empty for no such breakpoint."
        self.ask("Break when rejected mass passes", take, percent(mass) if mass else "", about)

    def _ask_why_not(self) -> None:
        branch = self.state.require_steerable()

        def show(answer: WhyNot) -> None:
            self.workspace.show("token")
            self.host.catch_up()
            if not self.state.step:
                self.tell(answer.message)
            expected = answer.misfit.refusal.expected if answer.misfit else ()
            self.host.light(spans_of(expected), branch.gbnf)

        number = (self.state.step_index or 0) + 1
        about = f"Text that could have stood at token {number}. A leading space counts."
        ask = partial(self.session.questions.why_not, then=show)
        self.ask("Why not…", ask, about=about, lines=True)

    def _weigh_answers(self) -> None:
        self.workspace.show("odds", focus=True)
        self.session.questions.weigh_answers()

    def _view_prompt(self) -> None:
        branch = self.state.branch
        if branch and (branch.exchange or not self.state.model):
            text = branch.prompt_text or "The prompt was not recorded."
            self.read("What the model read", line(text))
        else:
            self.session.questions.prompt(self._show_prompt)

    def _show_prompt(self, prompt: Prompt) -> None:
        parts = [(prompt.text, ""), (f"\n\n{plural(len(prompt.tokens), 'token')}\n", "bold")]
        for token in prompt.tokens:
            piece = one_line(token.text).replace(" ", "␣")
            parts += (piece, f"bold {DOUBT}" if token.is_control else ""), (f"·{token.id} ", FAINT)
        self.read("What the model reads", line(*parts))

    def _copy(self) -> None:
        self.workspace.app.copy_to_clipboard(self.state.require_branch().text)
        self.tell("Copied the reply.")

    def _ask_edit(self) -> None:
        prompt = self.state.require_branch().request.prompt
        about = "It runs as a new branch of this turn."
        self.ask("Edit the prompt", self.session.chat.edit_turn, prompt, about, lines=True)

    def _ask_delete(self) -> None:
        about = shorten(one_line(self.state.require_branch().request.prompt), 200) or "(no prompt)"
        delete = partial(self.session.chat.delete_turn, self.state.turn)
        self.confirm("Delete this turn?", about, "Delete it", delete)

    def _ask_clear(self) -> None:
        if count := len(self.state.turns):
            about = f"It has {plural(count, 'turn')}. The grammar and the prompt stay."
            entries = [PickerEntry("Clear it", self.session.chat.clear)]
            self.choose("Clear the conversation?", entries, about)

    def _pick_earlier(self) -> None:
        def pick(prompts: list[str]) -> None:
            change = self.session.editor.change
            entries = [
                PickerEntry(shorten(one, 200), partial(change, prompt=one)) for one in prompts
            ]
            self.choose("Earlier prompts", entries)

        self.session.chat.recall_prompts(pick)
