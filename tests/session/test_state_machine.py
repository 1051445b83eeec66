"""After any mix of commands, the next reply equals a fresh run of what is shown."""

import random
import zlib
from dataclasses import replace

import pytest

from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Request, Sampling
from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.protocol import Message
from gbnf_lab.session.core.events import RunEnded
from gbnf_lab.session.core.turns import RunKind
from tests.scripted import ScriptedModel
from tests.sessions import preset, session

COMMANDS = 60
GRAMMARS = [
    'root ::= [a-f]{2,6} "."\n',
    "root ::= [a-f]{3} [0-9]{1,2}\n",
    "root ::= [a-f]{30}\n",  # It is cut off, which the doctor has a fix for.
    "root :== [a-c]{4}\n",  # Its error has a fix.
]


class SensitiveModel(ScriptedModel):
    """Every character of the prompt, and the model's name, changes what it says."""

    def __init__(self, name):
        super().__init__(self._odds)
        self.info = replace(self.info, name=name or "first")

    def evaluate(self, prompt, reply, draft, checkpoint):
        self._prompt = prompt.text
        return super().evaluate(prompt, reply, draft, checkpoint)

    def _odds(self, said):
        draw = random.Random(zlib.crc32(f"{self.info.name}{self._prompt}{said}".encode()))
        return {text: draw.uniform(0.01, 1) ** 4 for text in (*"abcdef012.", "<|end|>")}


def any_command(lab, draw):
    state, word = lab.state, "".join(draw.choices("abc", k=2))
    turn = draw.randrange(max(len(state.turns), 1))
    branch = draw.randrange(len(state.trace.branches)) if state.trace else 0
    return draw.choice(
        [
            lambda: lab.editor.set_grammar(draw.choice(GRAMMARS)),
            lambda: lab.editor.change(prompt=word),
            lambda: lab.editor.change(system=word),
            lambda: lab.editor.change(prefill=draw.choice(["", "a"])),
            lambda: lab.editor.change(sampling=Sampling(draw.choice([0, 1]), max_tokens=12)),
            lambda: lab.selection.select(turn, draw.randrange(4)),
            lambda: lab.selection.switch_branch(branch),
            lambda: lab.chat.delete_turn(turn),
            lambda: lab.chat.edit_turn(word),
            lambda: lab.models.switch(draw.choice(["first", "second"])),
            lambda: lab.steering.force("b"),
            *(lab.chat.try_prompt, lab.chat.send, lab.chat.send, lab.chat.regenerate),
            *(lab.chat.replace_turn, lab.fixing.fix, lab.fixing.fix, lab.fixing.undo),
            *(lab.steering.rewind, lab.steering.step, lab.steering.pause_or_continue),
            *(lab.steering.compare_free, lab.live.toggle, lab.runs.stop),
        ]
    )


def fresh_run_of_what_is_shown(state):
    """Written out here, so that it shares nothing with the session's own way to a request."""
    shown, history = state.preset, []
    for earlier in (turn.branch for turn in state.turns[:-1]):
        if earlier.steps:
            history += Message("user", earlier.request.prompt), Message("assistant", earlier.text)
    request = Request(
        shown.grammar,
        shown.prompt,
        system=shown.system,
        prefill=shown.prefill,
        history=tuple(history),
        sampling=shown.sampling,
    )
    return generate(Runner(SensitiveModel(state.model.name)), request)


@pytest.mark.parametrize("seed", range(5))
def test_the_next_reply_equals_a_fresh_run(seed):
    draw, compared = random.Random(seed), 0
    with session(preset(GRAMMARS[0], sampling=Sampling(1, max_tokens=12)), SensitiveModel) as lab:
        state = lab.state
        for _ in range(COMMANDS):
            for _ in range(draw.randrange(3)):  # These meet one another's unfinished work.
                lab.perform(any_command(lab, draw))
            errors = lab.attempt(any_command(lab, draw))
            assert [error for error in errors if error.title == "Internal error"] == []
            if draw.random() < 0.5:
                continue
            lab.do(lab.selection.select, max(len(state.turns) - 1, 0), None)
            runs = [lab.chat.try_prompt, lab.chat.send, *[lab.chat.regenerate] * bool(state.turns)]
            edits = [lambda: lab.editor.change(system=str(draw.random()))] * state.live
            lab.do(draw.choice(runs + edits))
            ended = [event.order.kind for event in lab.events if isinstance(event, RunEnded)]
            if state.failure or (state.problems.errors and RunKind.LIVE not in ended):
                continue
            fresh, last = fresh_run_of_what_is_shown(state), state.turns[-1].branch
            assert (last.prompt_text, last.text) == (fresh.prompt_text, fresh.text)
            compared += 1
    assert compared >= COMMANDS // 6
