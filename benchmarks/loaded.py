"""The app under load, as a process of its own: a long reply and a large grammar."""

import asyncio
import itertools
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from gbnf_lab import runtime
from gbnf_lab.generation.request import Sampling
from gbnf_lab.models.loading import load_model
from gbnf_lab.models.local.native import load_vocabulary
from gbnf_lab.models.protocol import ModelOptions
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.settings import Settings
from gbnf_lab.tui.app import LabApp
from tests.driving import drive
from tests.oracle import vocabulary_path
from tests.scripted import ScriptedModel
from tests.sessions import preset

TOKENS = 10_000
EDITS = 200
WORDS = [" lorem", " ipsum", ",", " Dolor", " sit", "\n", " amet", " 42"]


def large_grammar(rules):
    lines = [
        f'w{n} ::= "k{n}" ("-" [a-z]{{1,4}})? | "(" w{(n + 1) % rules} ")"' for n in range(rules)
    ]
    return "\n".join(["# ", 'root ::= ([a-z ,\\n] | "<" w0 ">")* "."', *lines, ""])


class Talker(ScriptedModel):
    """Made-up logits come at once. Past TOKENS, each step also decodes on the real model."""

    def __init__(self, vocabulary, real=None):
        super().__init__()
        self.tokenizer, self._real, self._count = vocabulary, real, itertools.count()
        self.info = replace(self.info, takes_every_core=bool(real and real.info.takes_every_core))
        self._words = [vocabulary.split(word)[0].id for word in WORDS]
        self._noise = np.random.default_rng(1).normal(size=vocabulary.size).astype(np.float32)

    def evaluate(self, prompt, reply, draft, checkpoint):
        if self._real and len(reply) > TOKENS:
            self._real.evaluate(prompt, [100] * (next(self._count) % 200 + 1), [], checkpoint)
        logits = self._noise.copy()
        logits[self._words] += 12 + np.random.default_rng(len(reply)).random(len(WORDS)) * 4
        return [logits]


def streaming():
    def load(*_):
        real = load_model(ModelOptions(), lambda *_: None)
        return Talker(real.tokenizer, real)

    start = preset(large_grammar(2000), sampling=Sampling(temperature=0, max_tokens=5 * TOKENS))
    LabApp(Conversation(start), Settings(), load).run()


def peak_megabytes():
    """Not from getrusage, which would count the peak of the process that started this one."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


async def memory():
    model, grammar = Talker(load_vocabulary(vocabulary_path("llama-bpe"))), large_grammar(50)
    start = preset(grammar, sampling=Sampling(temperature=0, max_tokens=TOKENS))
    async with drive(start, model) as driver:
        await driver.press("ctrl+r")
        for edit in range(1, EDITS + 1):
            driver.state.live = edit % 50 == 0
            await driver.edit_grammar(grammar.replace("k1", f"e{edit}"))
            if edit == EDITS // 2:
                halfway = peak_megabytes()
        assert len(driver.state.steps) == TOKENS
    print(f"{halfway:.0f} {peak_megabytes():.0f}")


if __name__ == "__main__":
    runtime.suit_interpreter()
    if sys.argv[1] == "memory":
        asyncio.run(memory())
    else:
        streaming()
