import pytest

from gbnf_lab.generation.runner import Runner
from tests.scripted import ScriptedModel


class AnsweringModel(ScriptedModel):
    """Wants to say what `answer` makes of the prompt's text."""

    def __init__(self, answer):
        super().__init__()
        self._answer = answer
        self.prompts = []

    def evaluate(self, prompt, reply, draft, checkpoint):
        self._script = self._answer(prompt.text)
        self.prompts += [prompt.text] * (not reply)
        return super().evaluate(prompt, reply, draft, checkpoint)


@pytest.fixture
def answering():
    return lambda answer: Runner(AnsweringModel(answer))
