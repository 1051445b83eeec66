"""The candidates that a search tries, the most promising first. Each builds on the leader."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from gbnf_lab.doctor.variants import LetterCase
from gbnf_lab.evaluate.compare import compare
from gbnf_lab.evaluate.tuning.contest import Contest, merit
from gbnf_lab.evaluate.tuning.drawing import draw, label_count, mixed_in, usual_count
from gbnf_lab.evaluate.tuning.key_order import other_orders
from gbnf_lab.evaluate.tuning.layouts import layouts
from gbnf_lab.evaluate.tuning.recipe import PresetRecipe
from gbnf_lab.generation.request import Mode

# The gain in cases that a change to the reply's text needs, as the user's program must follow it.
RESPELLING_MARGIN = 2
FEWEST_SCORED = 12
DRAWS = 3
ROUNDS = 6  # For each unit of effort. The limit on work usually ends a search before.


class Challenge(NamedTuple):
    """A candidate, and how many more cases than the leader it has to pass."""

    recipe: PresetRecipe
    margin: int = 0


def moves(contest: Contest, chance: random.Random, effort: int) -> Iterator[Challenge]:
    examples = draw(contest.cases, usual_count(contest.cases), chance)
    yield from _layouts(contest, PresetRecipe(examples=examples))
    if not compare(contest.first.run, contest.leader.run).significant:
        yield from _layouts(contest, PresetRecipe())
        yield from _respellings(contest, PresetRecipe)
    for round_ in range(ROUNDS * effort):
        yield _more_examples(contest, chance)
        for _ in range(DRAWS):
            yield _other_examples(contest, chance)
        if round_ % ROUNDS == 0:
            yield from _respellings(contest, lambda: contest.leader.recipe)
        yield _weakest_as_examples(contest, chance)
        if round_ % ROUNDS == 0:
            yield from _layouts(contest, contest.leader.recipe)
        yield _weakest_as_examples(contest, chance)


def _layouts(contest: Contest, recipe: PresetRecipe) -> Iterator[Challenge]:
    for_labels, with_examples = bool(label_count(contest.cases)), bool(recipe.examples)
    for layout in (*layouts(for_labels=for_labels, with_examples=with_examples), None):
        is_raw = layout is not None and layout.mode is Mode.RAW
        lead_in = recipe.lead_in and not is_raw
        yield Challenge(replace(recipe, layout=layout, leading_space=is_raw, lead_in=lead_in))


def _respellings(contest: Contest, start: Callable[[], PresetRecipe]) -> Iterator[Challenge]:
    """Challenges of one change each. `start` is asked anew, as the leader may have changed."""
    base = contest.first.tuned.preset
    for order in other_orders(base.grammar) if base.constrained else ():
        yield Challenge(replace(start(), key_order=order))
    yield Challenge(replace(start(), compact=not start().compact))
    yield Challenge(replace(start(), format_hint=not start().format_hint))
    for letter_case in LetterCase:
        yield Challenge(replace(start(), letter_case=letter_case), RESPELLING_MARGIN)
    yield Challenge(replace(start(), lead_in=not start().lead_in), RESPELLING_MARGIN)
    yield Challenge(replace(start(), leading_space=not start().leading_space), RESPELLING_MARGIN)


def _more_examples(contest: Contest, chance: random.Random) -> Challenge:
    recipe = contest.leader.recipe
    count = min(len(recipe.examples) * 2 // 3 or usual_count(contest.cases), _spare(contest))
    more = draw(list(contest.leader.results), count, chance)
    return Challenge(replace(recipe, examples=(*recipe.examples, *more)))


def _other_examples(contest: Contest, chance: random.Random) -> Challenge:
    recipe = contest.leader.recipe
    return Challenge(replace(recipe, examples=draw(contest.cases, len(recipe.examples), chance)))


def _weakest_as_examples(contest: Contest, chance: random.Random) -> Challenge:
    """Shows a few cases that the leader fails or barely passes, if need be in place of others."""
    recipe, results = contest.leader.recipe, contest.leader.results
    count = len(recipe.examples) // 8 + 1
    weakest = sorted(results, key=lambda case: merit(results[case]))[: 2 * count]
    more = draw(weakest, count, chance)
    surplus = min(max(len(more) - _spare(contest), 0), len(recipe.examples))
    dropped = chance.sample(recipe.examples, surplus)
    kept = [case for case in recipe.examples if case not in dropped]
    return Challenge(replace(recipe, examples=mixed_in(kept, more, chance)))


def _spare(contest: Contest) -> int:
    """How many more cases can become examples, and leave enough to score on."""
    return max(len(contest.leader.results) - max(len(contest.cases) // 2, FEWEST_SCORED), 0)
