"""Which cases are held out, searched on, and drawn as worked examples."""

import itertools
import random
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from gbnf_lab.evaluate.answers import as_value, fold, label_of
from gbnf_lab.storage.cases import Case

HELD_OUT_ONE_IN = 4
EXAMPLES_PER_LABEL = 3
FEWEST_EXAMPLES = 8


def distinct(cases: Iterable[Case], names: Sequence[str]) -> list[Case]:
    """One of each set of cases that make the same prompt, since a copy would not be unseen."""
    by_values: dict[tuple[str, ...], Case] = {}
    for case in cases:
        values = dict(case.variables)
        by_values.setdefault(tuple(" ".join(fold(values[name]).split()) for name in names), case)
    return list(by_values.values())


def split(cases: Sequence[Case], chance: random.Random) -> tuple[list[Case], list[Case]]:
    """Cases to search on and cases to hold out, with the same kinds of answer, shuffled."""
    ordered = [case for group in _by_kind(cases, chance) for case in group]
    held_out = ordered[HELD_OUT_ONE_IN - 1 :: HELD_OUT_ONE_IN]
    del ordered[HELD_OUT_ONE_IN - 1 :: HELD_OUT_ONE_IN]
    return chance.sample(ordered, len(ordered)), chance.sample(held_out, len(held_out))


def label_count(cases: Sequence[Case]) -> int:
    """How many classes the expected answers fall into, or 0 if they seldom recur."""
    labels = len({label_of(case.expected_text) for case in cases})
    return labels if 2 * labels <= len(cases) else 0


def usual_count(cases: Sequence[Case]) -> int:
    """How many worked examples to start with. Most cases are left to score on."""
    labels = label_count(cases)
    return min(max(EXAMPLES_PER_LABEL * labels, FEWEST_EXAMPLES), max(len(cases) // 3, labels))


def draw(cases: Sequence[Case], count: int, chance: random.Random) -> tuple[Case, ...]:
    """Worked examples whose kinds take turns, shuffled, as a model copies share and order."""
    groups = _by_kind([case for case in cases if case.expect is not None], chance)
    rounds = (chance.sample(one, len(one)) for one in itertools.zip_longest(*groups))
    return tuple(itertools.islice(filter(None, itertools.chain.from_iterable(rounds)), count))


def mixed_in(
    examples: Sequence[Case], more: Iterable[Case], chance: random.Random
) -> tuple[Case, ...]:
    """The examples with more among them, but none last: a model leans towards the last answer."""
    mixed = list(examples)
    for case in more:
        mixed.insert(chance.randrange(len(mixed) or 1), case)
    return tuple(mixed)


def _by_kind(cases: Sequence[Case], chance: random.Random) -> list[list[Case]]:
    """The cases grouped by label, or by form where the answers are not labels."""
    groups: dict[Hashable, list[Case]] = defaultdict(list)
    are_labels = label_count(cases) > 0
    for case in chance.sample(cases, len(cases)):
        expected = case.expected_text
        groups[label_of(expected) if are_labels else _form(as_value(expected))].append(case)
    return list(groups.values())


def _form(value: object) -> Hashable:
    """What an answer looks like: its fields, and whether each starts as a number, word or name."""
    if isinstance(value, dict):
        return tuple((key, _form(value[key])) for key in sorted(value))
    if isinstance(value, list):
        return min(len(value), 2)
    if value and isinstance(value, str):
        return unicodedata.category(value[0])
    return type(value).__name__
