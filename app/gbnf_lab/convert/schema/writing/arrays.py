"""Grammars for JSON arrays: tuples, counts and "contains"."""

from dataclasses import replace

from gbnf_lab.convert.limits import MAX_STATES, TooComplex
from gbnf_lab.convert.schema.meaning.shapes import Array
from gbnf_lab.convert.schema.writing.context import WritingContext
from gbnf_lab.grammar.build.expressions import (
    NOTHING,
    Expression,
    Nonterminal,
    choice,
    minus,
    part_of,
    sequence,
)

_NESTING = 8  # Items of a tuple to a rule.

_State = tuple[int, tuple[int, ...]]  # Items so far, and how many each "contains" has found.


def write_array(shape: Array, owner: Nonterminal, context: WritingContext) -> Expression:
    if replace(shape, gaps=()) == Array():
        return context.syntax.array
    if shape.contains:
        try:
            return _Counter(shape, owner, context).write()
        except TooComplex:
            context.give_up(shape, "contains")
    prefix = shape.prefix[: shape.high]
    context.work.spend(20 * len(prefix))
    items: Expression = NOTHING
    if shape.high is None or shape.high > len(prefix):
        item = context.rule(shape.rest, "item", owner, is_part=True)
        items = context.syntax.listing(
            item, shape.low - len(prefix), minus(shape.high, len(prefix))
        )
    for count in range(len(prefix), 0, -1):
        item = context.rule(prefix[count - 1], f"item-{count}", owner, is_part=True)
        items = sequence(item, context.syntax.then(items, may_end=count >= shape.low))
        if count % _NESTING == 0:
            items = part_of(owner, f"from-{count}", items)
    return context.syntax.enclose("[]", items, may_be_empty=not shape.low)


class _Counter:
    """One rule for each state of counting. Counts stop where more would make no difference."""

    def __init__(self, shape: Array, owner: Nonterminal, context: WritingContext) -> None:
        self._shape, self._owner, self._context = shape, owner, context
        starts = (wanted.start for wanted in shape.contains)
        self._last = max(len(shape.prefix), shape.low, shape.high or 0, *starts)

    def write(self) -> Expression:
        syntax = self._context.syntax
        start = 0, (0,) * len(self._shape.contains)
        states, rules = [start], {start: Nonterminal("items", parent=self._owner, is_part=True)}
        for state in states:
            if len(states) > MAX_STATES * self._context.is_exact:
                raise TooComplex
            options = []
            for item, target in self._moves(state):
                if target not in rules:
                    states.append(target)
                    rules[target] = Nonterminal("items", parent=self._owner, is_part=True)
                options.append(
                    sequence(item, syntax.then(rules[target], may_end=self._ends(target)))
                )
            rules[state].body = choice(*options)
        return syntax.enclose("[]", rules[start], may_be_empty=self._ends(start))

    def _ends(self, state: _State) -> bool:
        counts = zip(self._shape.contains, state[1], strict=True)
        return state[0] >= self._shape.low and all(count >= wanted.low for wanted, count in counts)

    def _moves(self, state: _State) -> list[tuple[Expression, _State]]:
        shape, (index, counts) = self._shape, state
        if index == shape.high:
            return []
        watched = {
            number: wanted.term
            for number, wanted in enumerate(shape.contains)
            if index >= wanted.start and (wanted.high is not None or counts[number] < wanted.low)
        }
        moves = []
        cause = shape.blame("contains")[-1]
        parts = self._context.logic.split(shape.item(index), watched.values(), cause)
        for held, term in parts.items():
            self._context.work.spend(40)
            found = tuple(count + (watched.get(n) in held) for n, count in enumerate(counts))
            if all(
                w.high is None or n <= w.high for w, n in zip(shape.contains, found, strict=True)
            ):
                name = "match" if held else "item"
                item = self._context.rule(term, name, self._owner, is_part=True)
                moves.append((item, (min(index + 1, self._last), found)))
        return moves
