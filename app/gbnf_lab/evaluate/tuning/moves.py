"""The candidates that a search tries, the most promising first. Each builds on the leader."""

import random
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gbnf_lab.doctor.variants import LetterCase
from gbnf_lab.evaluate.tuning.contest import Contest
from gbnf_lab.evaluate.tuning.drawing import draw, label_count, mixed_in, usual_count
from gbnf_lab.evaluate.tuning.key_order import other_orders
from gbnf_lab.evaluate.tuning.layouts import layouts
from gbnf_lab.evaluate.tuning.recipe import Recipe
from gbnf_lab.generation.request import Mode

# The gain, in cases, with which a candidate takes the lead.
NO_LOSS = 0.0
ANY_GAIN = 0.25
CLEAR_GAIN = 1.5  # For a change to the reply's form, which the user's program has to follow.

FAILURES_AT_ONCE = 4
DRAWS = 3


class Move(NamedTuple):
    recipe: Recipe
    margin: float


def moves(contest: Contest, chance: random.Random, rounds: int) -> Iterator[Move]:
    examples = draw(contest.cases, usual_count(contest.cases), chance)
    yield from _layouts(contest, Recipe(examples=examples))
    yield from _layouts(contest, Recipe())
    yield from _respellings(contest, bare=True)
    for _ in range(rounds):
        yield from _more_examples(contest, chance)
        yield from _other_examples(contest, chance)
        yield from _respellings(contest, bare=False)
        yield from _failures_as_examples(contest, chance)
        yield from _layouts(contest, contest.leader.recipe)
        yield from _failures_as_examples(contest, chance)


def _layouts(contest: Contest, recipe: Recipe) -> Iterator[Move]:
    for_labels, with_examples = bool(label_count(contest.cases)), bool(recipe.examples)
    for layout in (*layouts(for_labels=for_labels, with_examples=with_examples), None):
        is_raw = layout is not None and layout.mode is Mode.RAW
        lead_in = recipe.lead_in and not is_raw
        yield Move(replace(recipe, layout=layout, leading_space=is_raw, lead_in=lead_in), ANY_GAIN)


def _respellings(contest: Contest, *, bare: bool) -> Iterator[Move]:
    """One change each, to the leader or, if `bare`, to the preset as the user wrote it."""

    def start() -> Recipe:
        return Recipe() if bare else contest.leader.recipe

    yield Move(replace(start(), format_hint=not start().format_hint), ANY_GAIN)
    for letter_case in LetterCase:
        yield Move(replace(start(), letter_case=letter_case), CLEAR_GAIN)
    yield Move(replace(start(), lead_in=not start().lead_in), CLEAR_GAIN)
    yield Move(replace(start(), leading_space=not start().leading_space), CLEAR_GAIN)
    yield Move(replace(start(), compact=not start().compact), CLEAR_GAIN)
    for order in other_orders(contest.first.tuned.preset.grammar):
        yield Move(replace(start(), key_order=order), CLEAR_GAIN)


def _more_examples(contest: Contest, chance: random.Random) -> Iterator[Move]:
    recipe = contest.leader.recipe
    others = [case for case in contest.cases if case not in recipe.examples]
    count = min(len(recipe.examples) * 2 // 3 or usual_count(contest.cases), _spare(contest))
    more = draw(others, count, chance)
    yield Move(replace(recipe, examples=(*recipe.examples, *more)), _growth_margin(contest))


def _other_examples(contest: Contest, chance: random.Random) -> Iterator[Move]:
    for _ in range(DRAWS):
        recipe = contest.leader.recipe
        examples = draw(contest.cases, len(recipe.examples), chance)
        yield Move(replace(recipe, examples=examples), ANY_GAIN)


def _failures_as_examples(contest: Contest, chance: random.Random) -> Iterator[Move]:
    recipe = contest.leader.recipe
    failed = [result.case for result in contest.leader.run.failures]
    more = draw(failed, min(FAILURES_AT_ONCE, _spare(contest)), chance)
    examples = mixed_in(recipe.examples, more, chance)
    yield Move(replace(recipe, examples=examples), _growth_margin(contest))


def _growth_margin(contest: Contest) -> float:
    """Where worked examples have helped, more of them are likelier to help than to harm."""
    return NO_LOSS if contest.leader.recipe.examples else ANY_GAIN


def _spare(contest: Contest) -> int:
    """How many more cases can become examples, so that a third is left to score on."""
    return max(len(contest.cases) * 2 // 3 - len(contest.leader.recipe.examples), 0)
