"""A candidate as a set of changes to the user's preset, and the preset that they make."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.doctor import variants
from gbnf_lab.doctor.finding import Remedy
from gbnf_lab.doctor.variants import LetterCase
from gbnf_lab.evaluate.tuning.key_order import reordered
from gbnf_lab.evaluate.tuning.layouts import PromptLayout, laid_out
from gbnf_lab.evaluate.tuning.worked_examples import (
    ReplyWriter,
    carried_examples,
    with_worked_examples,
)
from gbnf_lab.generation.request import Request
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import plural

Variant = Callable[[Request], Remedy | None]


@dataclass(frozen=True)
class PresetRecipe:
    """What to change. Every recipe also sets the temperature to 0."""

    layout: PromptLayout | None = None
    examples: tuple[Case, ...] = ()
    letter_case: LetterCase | None = None
    leading_space: bool = False
    lead_in: bool = False
    format_hint: bool = False
    compact: bool = False
    key_order: tuple[str, ...] = ()


@dataclass(frozen=True)
class TunedPreset:
    """A preset, and how it differs from the user's."""

    preset: Preset
    changes: tuple[str, ...] = ()


def prepared(
    base: Preset, recipe: PresetRecipe, given: Mapping[Case, str], tokenizer: Tokenizer
) -> TunedPreset | None:
    """The changed preset, or None if the layout does not apply. Other such changes are left out."""
    preset, changes = base, []
    for variant in _variants(recipe):
        if remedy := variant(preset.request):
            rule = preset.answer_rule or remedy.answer_rule
            preset = replace(preset.with_request(remedy.request), answer_rule=rule)
            changes.append(remedy.title)
    if recipe.layout:
        spaced = not preset.constrained or ReplyWriter(preset, tokenizer).takes_space
        if not (arranged := laid_out(preset, recipe.layout, spaced=spaced)):
            return None
        changes += [recipe.layout.title] * (arranged != preset)
        preset = arranged
    preset = with_worked_examples(preset, recipe.examples, given, tokenizer)
    if count := (len(preset.history) - len(base.history)) // 2:
        changes.append(f"Show {plural(count, 'worked example')} first")
    if preset.grammar != base.grammar:
        preset = replace(preset, examples=carried_examples(base, preset, tokenizer))
    # A file or an application's request no longer says what this preset does.
    file = base.grammar_file if preset.grammar.text == base.grammar.text else None
    preset = replace(preset, grammar_file=file, original=None, request_file=None)
    return TunedPreset(preset, tuple(changes))


def _variants(recipe: PresetRecipe) -> Iterator[Variant]:
    yield _greedy
    if recipe.key_order:
        yield functools.partial(_with_key_order, keys=recipe.key_order)
    if recipe.compact:
        yield _compact
    if recipe.letter_case:
        yield functools.partial(variants.with_case, case=recipe.letter_case)
    if recipe.format_hint and (not recipe.layout or recipe.layout.instructs):
        yield variants.with_format_hint
    if recipe.lead_in:
        yield variants.with_lead_in
    if recipe.leading_space:
        yield variants.with_leading_space


def _greedy(request: Request) -> Remedy | None:
    if not request.sampling.temperature:
        return None
    sampling = replace(request.sampling, temperature=0.0)
    return Remedy("Set the temperature to 0", replace(request, sampling=sampling))


def _compact(request: Request) -> Remedy | None:
    source = request.grammar
    if not source or source.dialect is not Dialect.JSON or source.options.compact:
        return None
    compact = replace(source, options=replace(source.options, compact=True))
    return Remedy("Write JSON without whitespace", replace(request, grammar=compact))


def _with_key_order(request: Request, keys: tuple[str, ...]) -> Remedy | None:
    if not request.grammar:
        return None
    title = f"Put the keys in the order {', '.join(keys)}"
    return Remedy(title, replace(request, grammar=reordered(request.grammar, keys)))
