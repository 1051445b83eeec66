"""What a request amounts to on one model, before any token is decoded."""

import functools
import json
from dataclasses import dataclass

from gbnf_lab.constraints.dialects import Dialect, Source, schemas_of, to_gbnf
from gbnf_lab.constraints.protocol import Constraint
from gbnf_lab.errors import LabError
from gbnf_lab.generation.activation.start import ReplyStart, open_reply
from gbnf_lab.generation.activation.thinking import guess_marks
from gbnf_lab.generation.request import Mode, Request
from gbnf_lab.generation.sampling import defaults_notice
from gbnf_lab.generation.trace import Branch, StopReason
from gbnf_lab.models.protocol import Model, Prompt, ReasoningMarks, TemplateInputs
from gbnf_lab.production.requests.apis import Api
lazy from gbnf_lab.production.requests.tools import tool_entries

MAX_CHARACTERS_PER_TOKEN = 64  # Far above any real text, so that a huge prompt is refused unread.


@dataclass(frozen=True)
class Setup:
    """A run before its first step: its empty branch, its prompt and where the grammar stands."""

    unstarted: Branch
    prompt: Prompt
    start: ReplyStart


def build_prompt(model: Model, request: Request) -> Prompt:
    if (size := len(request.raw_text)) > model.info.context * MAX_CHARACTERS_PER_TOKEN:
        raise _too_long(f"{size:,} characters", model.info.context)
    if not uses_template(model, request):
        return model.raw_prompt(request.raw_text, request.text_spans)
    templating = request.templating
    inputs = TemplateInputs(
        templating.chat_template,
        templating.reasoning,
        templating.template_options,
        template_tools(request.grammar),
    )
    return model.chat_prompt(request.messages, request.prefill, inputs)


def uses_template(model: Model, request: Request) -> bool:
    has_template = model.info.has_template or bool(request.templating.chat_template)
    return request.mode is Mode.CHAT and has_template


def set_up(model: Model, request: Request, constraint: Constraint | None) -> Setup:
    info, grammar = model.info, request.grammar
    prompt = build_prompt(model, request)
    if not (size := len(prompt.ids)):
        raise LabError("The prompt is empty", "This model needs some text to start from.")
    if size >= info.context:
        raise _too_long(f"{size:,} tokens", info.context)
    before = prompt.text.removesuffix(request.prefill)
    marks = prompt.reasoning or guess_marks(before, request.prefill, model.tokenizer)
    unstarted = Branch(
        request,
        StopReason.NOT_STARTED,
        gbnf=to_gbnf(grammar).gbnf if grammar and grammar.dialect.runs_as_gbnf else "",
        prompt_text=prompt.text,
        prompt_tokens=size,
        model=info.label,
        context=info.context,
        notice=_notice(model, request, marks),
        reasoning=marks,
    )
    start = open_reply(request, constraint, model.tokenizer, prompt.text, marks)
    return Setup(unstarted, prompt, start)


@functools.lru_cache(maxsize=4)
def template_tools(grammar: Source | None) -> str:
    """What the prompt gets of the grammar: its tools in OpenAI's shape, or "" if it has none."""
    if not grammar or grammar.dialect is not Dialect.JSON:
        return ""
    if not (contents := schemas_of(grammar)).has_calls:
        return ""
    return json.dumps(tool_entries(Api.CHAT, (found for found in contents.schemas if found.tool)))


def _notice(model: Model, request: Request, marks: ReasoningMarks | None) -> str:
    notices = []
    if request.mode is Mode.CHAT and not uses_template(model, request):
        notices.append("This model has no chat template, so it ran in raw mode.")
    if request.activation.after_thinking and request.grammar and not marks:
        notices.append("This model has no marks for reasoning, so the grammar held from the start.")
    notices.append(defaults_notice(request.sampling, model.info.sampling_defaults))
    return " ".join(filter(None, notices))


def _too_long(size: str, context: int) -> LabError:
    return LabError(
        "The prompt does not fit",
        f"It is {size} long, and the context holds {context:,} tokens. Nothing was dropped: "
        "shorten it, delete earlier turns, or raise --context.",
    )
