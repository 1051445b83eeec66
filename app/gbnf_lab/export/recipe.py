"""A request as a program outside gbnf-lab has to make it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gbnf_lab.constraints.dialects import Source, build, unenforced
from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.export.prompt import (
    ScriptPrompt,
    fixed_prompt,
    prompt_with_argument,
    prompt_with_placeholders,
)
from gbnf_lab.generation.activation.gbnf import remaining_gbnf
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.activation.triggers import TriggerWatch
from gbnf_lab.generation.decoders.server_request import require_supported, server_settings
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.setup import set_up, uses_template
from gbnf_lab.generation.trace import StopReason
from gbnf_lab.models.protocol import Model, ReasoningMarks
from gbnf_lab.storage.placeholders import PLACEHOLDER, fill, placeholders
from gbnf_lab.text import inert


@dataclass(frozen=True)
class ScriptRecipe:
    """All that the writer of a command or script needs."""

    engine: str
    model: Model
    request: Request  # With the default values in its placeholders.
    prompt: ScriptPrompt
    grammar: str  # What remains after the accepted text; "" for none.
    lazy: TriggerWatch | None
    marks: ReasoningMarks | None
    settings: dict[str, Any]  # The sampling, in llama-server's terms.

    @property
    def stops(self) -> list[str]:
        return [stop for stop in self.request.sampling.stop if stop]

    @property
    def usage(self) -> str:
        names = ", ".join(argument.name for argument in self.prompt.arguments)
        return f"It takes no arguments, or these: {names}." if names else "It takes no arguments."

    @property
    def header(self) -> str:
        """Comment lines for what a reader would not expect."""
        request, notes = self.request, ["Exported by gbnf-lab.", self.usage]
        if uses_template(self.model, request):
            name = "the given" if request.templating.chat_template else f"{self.model.info.name}'s"
            notes.append(f"The prompt has {name} chat template applied. For another, export again.")
        if request.grammar and (request.prefill or request.accept_prompt):
            notes.append("The grammar covers only what follows the text that the prompt ends with.")
        if request.original:
            notes.append("This is how gbnf-lab reads the request: its grammar, not the engine's.")
        return comments(notes) + (unenforced_comments(request.grammar) if request.grammar else "")

    def cannot(self, reason: str) -> LabError:
        return LabError(f"Not possible with {self.engine}", reason)

    def require_no_triggers(self) -> None:
        if self.lazy:
            raise self.cannot("It has no lazy grammars. Export for llama-server: curl or openai.")


def comments(notes: list[str]) -> str:
    """One line for each, in the syntax that GBNF, Python and the shell share."""
    return "".join(f"# {inert(' '.join(note.split()))}\n" for note in notes)


def unenforced_comments(grammar: Source) -> str:
    return comments([f"Warning: {warning.message}" for warning in unenforced(grammar)])


def as_file(gbnf: str) -> str:
    """The GBNF as a file for llama.cpp, which trips over a byte order mark and stops at a NUL."""
    return gbnf.removeprefix("\ufeff").partition("\0")[0].removesuffix("\n") + "\n"


def prepare(
    request: Request, model: Model, engine: str, values: Mapping[str, str] | None
) -> ScriptRecipe:
    """The recipe for one engine. `values` are the defaults of any placeholders."""
    require_supported(request, engine)
    defaults = {name: values.get(name, "") for name in placeholders(request)} if values else {}
    filled = fill(request, defaults) if defaults else request
    constraint = build(request.grammar, model.tokenizer) if request.grammar else None
    setup = set_up(model, filled, constraint)
    if misfit := setup.start.misfit:
        part = "prompt" if setup.start.failure is StopReason.PROMPT_REJECTED else "prefill"
        raise CheckError(f"The {part} does not fit the grammar", f"{misfit.refusal.reason}.")
    state = setup.start.state
    return ScriptRecipe(
        engine=engine,
        model=model,
        request=filled,
        prompt=_with_placeholders(model, request, defaults) if defaults else _plain(model, request),
        grammar=_grammar(state),
        lazy=state.pending if isinstance(state.pending, TriggerWatch) else None,
        marks=setup.unstarted.reasoning,
        settings=server_settings(request.sampling, model.tokenizer),
    )


def _grammar(state: GrammarState) -> str:
    place = state.cursor or state.pending
    if place is None:
        return ""
    gbnf = remaining_gbnf(place.start if isinstance(place, TriggerWatch) else place)
    assert gbnf is not None, "typed text ends between characters"
    return as_file(gbnf)


def _plain(model: Model, request: Request) -> ScriptPrompt:
    """The prompt of a request without placeholders: an argument, unless the grammar reads it."""
    is_free = request.prompt and not (request.grammar and request.accept_prompt)
    return (is_free and prompt_with_argument(model, request)) or fixed_prompt(model, request)


def _with_placeholders(model: Model, request: Request, defaults: dict[str, str]) -> ScriptPrompt:
    title = "The placeholders cannot be exported"
    accepted = request.prompt if request.grammar and request.accept_prompt else ""
    if PLACEHOLDER.search(f"{accepted}\0{request.prefill}"):
        raise LabError(
            title,
            "One is in the prefill or an accepted prompt, so each value needs another grammar.",
        )
    if prompt := prompt_with_placeholders(model, request, defaults):
        return prompt
    raise LabError(title, "The chat template rewrites or drops their values. Use raw mode.")
