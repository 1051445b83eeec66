"""What a request amounts to on one model, before any token is decoded."""

from dataclasses import dataclass

from gbnf_lab.constraints.dialects import to_gbnf
from gbnf_lab.constraints.protocol import Constraint
from gbnf_lab.errors import LabError
from gbnf_lab.generation.activation.start import ReplyStart, open_reply
from gbnf_lab.generation.request import Mode, Request
from gbnf_lab.generation.trace import Branch, StopReason
from gbnf_lab.models.protocol import Model, Prompt

MAX_CHARACTERS_PER_TOKEN = 64  # Far above any real text, so that a huge prompt is refused unread.


@dataclass(frozen=True)
class Setup:
    """A run before its first step."""

    blank: Branch
    prompt: Prompt
    opening: ReplyStart


def build_prompt(model: Model, request: Request) -> Prompt:
    info = model.info
    if len(request.raw_text) > info.context * MAX_CHARACTERS_PER_TOKEN:
        raise _too_long(f"{len(request.raw_text):,} characters", info.context)
    if request.mode is Mode.CHAT and info.has_template:
        return model.chat_prompt(request.messages, request.prefill)
    return model.raw_prompt(request.raw_text)


def set_up(model: Model, request: Request, constraint: Constraint | None) -> Setup:
    info, grammar = model.info, request.grammar
    prompt = build_prompt(model, request)
    if not (size := len(prompt.tokens)):
        raise LabError("The prompt is empty", "This model needs some text to start from.")
    if size >= info.context:
        raise _too_long(f"{size:,} tokens", info.context)
    fell_back = request.mode is Mode.CHAT and not info.has_template
    blank = Branch(
        request,
        StopReason.NOT_STARTED,
        gbnf=to_gbnf(grammar).gbnf if grammar and grammar.dialect.runs_as_gbnf else "",
        prompt_text=prompt.text,
        prompt_tokens=size,
        model=f"{info.name} {info.quantisation}".strip(),
        context=info.context,
        notice="This model has no chat template, so it ran in raw mode." if fell_back else "",
    )
    return Setup(blank, prompt, open_reply(request, constraint, model.tokenizer, prompt.text))


def _too_long(size: str, context: int) -> LabError:
    return LabError(
        "The prompt does not fit",
        f"It is {size} long, and the context holds {context:,} tokens. Nothing was dropped: "
        "shorten it, delete earlier turns, or raise --context.",
    )
