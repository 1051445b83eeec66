"""Short ways to write a request, and to ask what came of it."""

import dataclasses

from gbnf_lab.constraints.dialects import Source
from gbnf_lab.doctor.examine import examine
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Activation, Mode, Request, Sampling
from gbnf_lab.generation.runner import Runner
from tests.scripted import ScriptedModel


def ask(grammar, prompt="Well?", *, raw=False, **settings):
    """Greedy unless told otherwise. Sampling and trigger settings are given flat."""

    def part(kind):
        names = {field.name for field in dataclasses.fields(kind)} & set(settings)
        return kind(**{name: settings.pop(name) for name in names})

    settings.setdefault("temperature", 0)
    return Request(
        Source(grammar) if isinstance(grammar, str) else grammar,
        prompt,
        Mode.RAW if raw else Mode.CHAT,
        sampling=part(Sampling),
        activation=part(Activation),
        **settings,
    )


def scripted(script, request, **options):
    return generate(Runner(ScriptedModel(script, **options)), request)


def ids(branch):
    return [step.token.id for step in branch.steps]


def findings(branch):
    return {finding.code: finding for finding in examine(branch)}
