"""Working on the conversation's turns."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from gbnf_lab.models.protocol import Prompt
from gbnf_lab.session import chat
from gbnf_lab.storage import history
from gbnf_lab.text import one_line, plural, shorten
from gbnf_lab.tui.actions.base import Actions
from gbnf_lab.tui.actions.running import when_idle
from gbnf_lab.tui.dialogs.picker import Choice
from gbnf_lab.tui.dialogs.reader import Reader
from gbnf_lab.tui.panes.base import DOUBT, FAINT, line


class Chatting(Actions):
    def show(self, turns: chat.Turns) -> None:
        self.state.turns, self.state.compared = turns, None
        self.lab.inspecting.select(max(len(turns) - 1, 0), None)

    def clear(self) -> None:
        if count := len(self.state.turns):
            about = f"It has {plural(count, 'turn')}. The grammar and the prompt stay."
            choices = [Choice("Clear it", partial(self._remove, slice(None)))]
            self.choose("Clear the conversation?", choices, about)

    def delete(self) -> None:
        about, turn = (
            shorten(one_line(self.reply().request.prompt), 200) or "(no prompt)",
            self.state.turn,
        )
        self.confirm(
            "Delete this turn?", about, "Delete it", partial(self._remove, slice(turn, turn + 1))
        )

    @when_idle
    def _remove(self, part: slice) -> None:
        turns = list(self.state.turns)
        del turns[part]
        self.show(tuple(turns))

    def ask_edit(self) -> None:
        about = "It runs as a new branch of this turn."
        self.ask(
            "Edit the prompt", self._run_edited, self.reply().request.prompt, about, lines=True
        )

    @when_idle
    def _run_edited(self, prompt: str) -> None:
        state = self.state
        request = replace(self.reply().request, prompt=prompt)
        request = chat.with_history(request, state.turns[: state.turn])
        self.lab.running.start(chat.Order(state.turn, request, label="edited prompt"))

    def copy(self) -> None:
        self.lab.app.copy_to_clipboard(self.reply().text)
        self.lab.tell("Copied the reply.")

    def pick_earlier(self) -> None:
        choices = [
            Choice(shorten(prompt, 200), partial(self.change, prompt=prompt))
            for prompt in history.recall()
        ]
        self.choose("Earlier prompts", choices)

    def view_prompt(self) -> None:
        branch = self.state.branch
        if branch and not self.state.model:
            self.lab.app.push_screen(Reader("What the model read", line(branch.prompt_text)))
            return
        request = branch.request if branch else self.state.preset.request
        self.with_model("tokenizing", lambda runner, _: runner.prompt(request), self._show_prompt)

    def _show_prompt(self, prompt: Prompt) -> None:
        parts: list[str | tuple[str, str]] = [
            prompt.text,
            (f"\n\n{plural(len(prompt.tokens), 'token')}\n", "bold"),
        ]
        for token in prompt.tokens:
            piece = one_line(token.text).replace(" ", "␣")
            parts += [
                (piece, f"bold {DOUBT}" if token.is_control else ""),
                (f"·{token.id} ", FAINT),
            ]
        self.lab.app.push_screen(Reader("What the model reads", line(*parts)))
