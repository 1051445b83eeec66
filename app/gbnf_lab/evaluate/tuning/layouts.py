"""Ways to arrange a prompt's instruction and its question."""

import re
from dataclasses import dataclass, replace

from gbnf_lab.generation.request import Mode
from gbnf_lab.storage.placeholders import PLACEHOLDER
from gbnf_lab.storage.presets import Preset


@dataclass(frozen=True)
class PromptLayout:
    """A mode, with the instruction apart from the question and so given only once."""

    mode: Mode
    cue: str = ""  # In raw mode, the word that stands before each answer.
    instructs: bool = True  # If not, the worked examples have to speak for themselves.

    @property
    def title(self) -> str:
        if self.mode is Mode.CHAT:
            return "Use chat mode, with the instruction in the system prompt"
        instruction = "the instruction on top" if self.instructs else "no instruction"
        return f"Use raw mode, with {instruction}"


def layouts(*, for_labels: bool, with_examples: bool) -> list[PromptLayout]:
    """The layouts to try. Small models lean on the cue, so labels get several."""
    cue = "Category:" if for_labels else "Answer:"
    found = [PromptLayout(Mode.RAW, cue), PromptLayout(Mode.CHAT)]
    if with_examples:
        found.append(PromptLayout(Mode.RAW, cue, instructs=False))
    if with_examples and for_labels:
        found += (
            PromptLayout(Mode.RAW, "Topic:", instructs=False),
            PromptLayout(Mode.RAW, "Answer:"),
        )
    return found


def laid_out(preset: Preset, layout: PromptLayout, *, spaced: bool) -> Preset | None:
    """The preset in that layout, or None. `spaced` says that a reply can start with a space."""
    if preset.history or preset.accept_prompt or not PLACEHOLDER.search(preset.prompt):
        return None
    instruction, question = _split(preset.prompt)
    system = "\n\n".join(filter(None, (preset.system.strip(), instruction)))
    if not (layout.instructs or PLACEHOLDER.search(system)):
        system = ""
    if layout.mode is Mode.RAW:
        if start := PLACEHOLDER.match(question):
            question = f"{start[1].capitalize()}: {question}"
        if not question.endswith(":"):
            question += f"\n{layout.cue}"
        # A prompt that ends in a space would rob the reply's first word of its own.
        question += "" if spaced else "\n"
    return replace(preset, mode=layout.mode, system=system, prompt=question)


def _split(prompt: str) -> tuple[str, str]:
    """The instruction and the question, which is the paragraphs with placeholders."""
    found = list(PLACEHOLDER.finditer(prompt))
    breaks = re.finditer(r"\n\n|[.?!]\s", prompt[: found[0].start()])
    start = max((one.end() for one in breaks), default=0)
    end = len(prompt) if (gap := prompt.find("\n\n", found[-1].end())) < 0 else gap
    around = (prompt[:start].strip(), prompt[end:].strip())
    return "\n\n".join(filter(None, around)), prompt[start:end].strip()
