"""Going on from inside a replayed reply, with the engine's own prompt and grammar."""

import json
from dataclasses import replace

from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Control, Plan
from gbnf_lab.generation.decoders.remote import RemoteDecoder
from gbnf_lab.generation.replay.abilities import engine_activation, why_no_steering
from gbnf_lab.generation.request import Mode, Request
from gbnf_lab.generation.setup import set_up
from gbnf_lab.generation.stepper import Stepper
from gbnf_lab.generation.trace import Branch
from gbnf_lab.models.protocol import Message, Model
from gbnf_lab.models.server.model import ServerModel


def engine_request(branch: Branch) -> Request:
    """What the server made of the branch's request, as a raw prompt and GBNF."""
    assert branch.exchange
    lead = json.loads(branch.exchange.grammar_settings or "{}").get("generation_prompt", "")
    return Request(
        Source(branch.gbnf) if branch.gbnf and not branch.exchange.dropped else None,
        lead,  # The grammar reads this end of the prompt too.
        Mode.RAW,
        accept_prompt=True,
        history=(Message("user", branch.prompt_text.removesuffix(lead)),),
        sampling=branch.request.sampling,
        activation=engine_activation(branch),
    )


def steer(model: Model, request: Request, plan: Plan, control: Control) -> Branch:
    """A reply that keeps the plan's tokens. Its text is all that the model wrote, markup too."""
    base = plan.base
    assert base
    if reason := _obstacle(model, request, base):
        raise LabError("Not possible with this reply", reason)
    assert base.exchange and isinstance(model, ServerModel)
    own = replace(engine_request(base), sampling=request.sampling)
    setup = set_up(model, own, build(own.grammar, model.tokenizer) if own.grammar else None)
    if isinstance(forced := plan.forced, str):
        forced = tuple(model.tokenizer.split(forced, special=True))
    decoder = RemoteDecoder(model, setup.prompt, own, control.checkpoint)
    # With its request the same, the kept steps are taken over and not measured again.
    plan = replace(plan, base=replace(base, request=own), forced=forced)
    branch = Stepper(setup.unstarted, setup.start, decoder, control, plan).run()
    exchange = replace(base.exchange, reply=branch.text, reasoning="", calls=(), is_steered=True)
    return replace(branch, request=request, exchange=exchange)


def _obstacle(model: Model, request: Request, base: Branch) -> str | None:
    if not (base.exchange and isinstance(model, ServerModel)):
        return why_no_steering(base) or "It was not written from this request. Run it again."
    if base.model != model.info.label:
        return "Another model wrote it. Run the request again."
    if request.grammar != base.request.grammar:
        return "Only the server can convert the edited grammar. Run the request again."
    return why_no_steering(base)
