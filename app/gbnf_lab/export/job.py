"""A request as a program outside gbnf-lab has to make it."""

import re
from dataclasses import dataclass
from pathlib import Path

from gbnf_lab.constraints.dialects import build
from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.generation.activation.start import open_reply
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.decoders.server_request import grammar_at, require_supported
from gbnf_lab.generation.reply import settled
from gbnf_lab.generation.request import Activation, Mode, Request, Sampling
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import StopReason
from gbnf_lab.models.protocol import Message, Model, Prompt

# llama.cpp's common_grammar_trigger_type.
WORD_TRIGGER = 1
PATTERN_TRIGGER = 2


@dataclass(frozen=True)
class Job:
    engine: str
    grammar: str  # What remains after the accepted text; "" for none.
    triggers: list[dict[str, object]]  # If any, the grammar is lazy.
    prompt: str | list[int]  # Templated. Ids, where text would be read as other tokens.
    messages: list[Message]  # Empty unless a chat interface would make that prompt from them.
    adds_bos: bool  # The prompt starts with a token that its template did not write.
    prefill: str
    sampling: Sampling
    model_path: Path | None
    context: int
    avoids_amx: bool

    @property
    def stops(self) -> list[str]:
        return [stop for stop in self.sampling.stop if stop]

    def cannot(self, reason: str) -> LabError:
        return LabError(f"Not possible with {self.engine}", reason)

    def require_no_triggers(self) -> None:
        if self.triggers:
            raise self.cannot("It has no lazy grammars. Export for llama-server: curl or openai.")


def as_file(gbnf: str) -> str:
    """llama.cpp trips over a byte order mark, and reads no further than a NUL."""
    return gbnf.removeprefix("\ufeff").partition("\0")[0].removesuffix("\n") + "\n"


def prepare(request: Request, runner: Runner, engine: str) -> Job:
    require_supported(request, engine)
    model, prompt = runner.model, runner.prompt(request)
    constraint = build(request.grammar, model.tokenizer) if request.grammar else None
    opening = open_reply(request, constraint, model.tokenizer, prompt.text)
    if opening.misfit:
        part = "prompt" if opening.failure is StopReason.PROMPT_REJECTED else "prefill"
        raise CheckError(
            f"The {part} does not fit the grammar", f"{opening.misfit.refusal.reason}."
        )
    state, text = opening.state, _as_text(prompt, model)
    grammar = grammar_at(GrammarState(state.wait.start) if state.wait else state)
    assert grammar is not None, "typed text ends between characters"
    triggers = _triggers(request.activation) if state.wait else []
    is_chat = request.mode is Mode.CHAT and model.info.has_template
    # Chat interfaces take no triggers, and differ in what they make of a prefill.
    as_messages = is_chat and text is not None and not (request.prefill or triggers)
    job = Job(
        engine=engine,
        grammar=as_file(grammar) if grammar else "",
        triggers=triggers,
        prompt=[token.id for token in prompt.tokens] if text is None else text,
        messages=request.messages if as_messages else [],
        adds_bos=any(
            t.is_control and not prompt.text.startswith(t.text) for t in prompt.tokens[:1]
        ),
        prefill=request.prefill,
        sampling=request.sampling,
        model_path=model.info.path,
        context=model.info.context,
        avoids_amx=model.info.avoids_amx,
    )
    _require_reproducible(job, state, request.activation)
    return job


def _as_text(prompt: Prompt, model: Model) -> str | None:
    """Text that llama.cpp reads as the prompt's tokens. It adds a BOS even if one is written."""
    bos = next((token.text for token in prompt.tokens[:1] if token.is_control), "")
    texts = (prompt.text.removeprefix(bos), prompt.text)
    return next((t for t in texts if t and model.raw_prompt(t).tokens == prompt.tokens), None)


def _triggers(activation: Activation) -> list[dict[str, object]]:
    """The server makes a token trigger of a word that is one token, so words go as patterns."""
    words = (re.sub(r"[.^$|()*+?\[\]{}\\]", r"\\\g<0>", word) for word in activation.triggers)
    typed = [(PATTERN_TRIGGER, pattern) for pattern in (*words, *activation.trigger_patterns)]
    typed += [(WORD_TRIGGER, name) for name in activation.trigger_tokens]
    return [{"type": kind, "value": value} for kind, value in typed]


def _require_reproducible(job: Job, state: GrammarState, activation: Activation) -> None:
    if state.thinking or (state.wait and activation.after_thinking):
        raise job.cannot(
            "It cannot hold a grammar back until the model has thought. Turn after_thinking off, "
            "and put the reasoning block into the grammar."
        )
    if state.wait and any(name.isdecimal() for name in activation.trigger_tokens):
        raise job.cannot("It takes a trigger token by its text, not by its id.")
    read = state.wait.text.decode(errors="replace") if state.wait else ""
    if read and (activation.trigger_patterns or settled(read, activation.triggers) != read):
        raise job.cannot(
            "Its triggers see only generated text, and here one could begin in the prefill or the "
            "accepted prompt."
        )
