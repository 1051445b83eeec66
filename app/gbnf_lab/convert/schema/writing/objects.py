"""Grammars for JSON objects. Named keys keep the schema's order, and other keys follow them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.convert.limits import MAX_KEYS, MAX_STATES, OutOfWork, TooComplex
from gbnf_lab.convert.schema.meaning.shapes import Gap, Has, KeySet, Lacks, Object, Term
from gbnf_lab.convert.schema.writing.context import WritingContext
from gbnf_lab.convert.schema.writing.keys import KeyClass, is_within, key_classes, named_keys
from gbnf_lab.grammar.build.expressions import (
    NOTHING,
    Expression,
    Nonterminal,
    Text,
    choice,
    minus,
    optional,
    part_of,
    repeat,
    sequence,
)

# llama.cpp refuses over 256 rules that each start with the next, and a wrapped rule counts twice.
# Long runs of optional keys therefore take strides, which is enough for MAX_KEYS.
_STRIDE = 64
_CLAUSE_KEYWORDS = ("dependencies", "dependentRequired", "dependentSchemas", "anyOf")


def write_object(shape: Object, owner: Nonterminal, context: WritingContext) -> Expression:
    if replace(shape, gaps=(), is_described=False) == Object() and (
        context.options.open_objects or not shape.is_described
    ):
        return context.syntax.object
    is_open = context.options.open_objects or shape.is_opened or not shape.is_described
    try:
        found = _ObjectWriter(shape, owner, context, is_open).write()
        if found is NOTHING and not is_open:  # The schema can only be met with further keys.
            found = _ObjectWriter(shape, owner, context, True).write()
    except TooComplex:
        return write_object(_weakened(shape, context), owner, context)
    return found


def _weakened(shape: Object, context: WritingContext) -> Object:
    if shape.clauses:
        context.give_up(shape, *_CLAUSE_KEYWORDS)
        return replace(shape, clauses=())
    if shape.low or shape.high is not None:
        context.give_up(shape, "minProperties", "maxProperties")
        return replace(shape, low=0, high=None)
    context.give_up(shape, "patternProperties", "additionalProperties", "propertyNames")
    plain = tuple(rule for rule in shape.ruled if not (rule[0].pattern or rule[0].but_patterns))
    return replace(shape, ruled=plain, names=(), is_opened=True)


class _State(NamedTuple):
    """What matters about the members so far."""

    members: int  # Counted only as far as the limits care.
    pending: frozenset[int]  # The clauses that do not hold yet.


class _Ahead(NamedTuple):
    """What may come from some key on."""

    named: Expression  # Members that start with a named key.
    unnamed: Expression  # Members that skip all the named keys.
    may_end: bool
    options: tuple[Expression, ...] = ()  # `named`, spelled out as far as the next stride.

    @property
    def more(self) -> Expression:
        return choice(self.named, self.unnamed)


_DEAD_END = _Ahead(NOTHING, NOTHING, False)
_Moves = list[tuple[Expression | None, _State]]  # None leaves the key out.


class _ObjectWriter:
    """The writer of one object's grammar."""

    def __init__(
        self, shape: Object, owner: Nonterminal, context: WritingContext, is_open: bool
    ) -> None:
        self._shape, self._owner, self._context = shape, owner, context
        self._syntax = context.syntax
        self._keys = named_keys(shape, context, is_open=is_open)
        if len(self._keys) > MAX_KEYS:
            raise OutOfWork
        self._required = set(shape.required)
        self._classes = key_classes(shape, owner, context, is_open=is_open)
        self._high = shape.high
        if not self._classes and len(self._keys) <= (shape.high or 0):
            self._high = None
        # That there is one member is known without counting.
        self._low = shape.low if shape.low > max(1, len(self._required)) else 0
        self._other = part_of(
            owner,
            "other",
            choice(*(self._other_member(keys, keys.value) for keys in self._classes)),
        )

    def write(self) -> Expression:
        shape, syntax = self._shape, self._syntax
        is_counted = self._low or self._high is not None
        # Documents often open with a key such as "$schema" that their schema does not name.
        may_lead = self._context.options.open_objects and self._keys and not is_counted
        leader = self._other if may_lead else NOTHING
        if self._required and not (shape.clauses or is_counted):
            leading = repeat(sequence(leader, syntax.comma, is_line=True), 0, None)
            return syntax.enclose("{}", sequence(leading, self._in_a_row()), may_be_empty=False)
        ahead = self._by_states()
        members = ahead.more
        if leader is not NOTHING and members is not NOTHING:
            members = Nonterminal("members", parent=self._owner, is_part=True)
            led = sequence(leader, syntax.then(members, may_end=ahead.may_end))
            members.body = choice(led, ahead.named if ahead.may_end else ahead.more)
        return syntax.enclose("{}", members, may_be_empty=ahead.may_end and not shape.low)

    def _member(self, key: str, term: Term) -> Expression:
        self._context.work.spend(30)
        value = self._context.rule(term, key, self._owner)
        return self._syntax.member(Text(json_text(key)), value)

    def _other_member(self, keys: KeyClass, term: Term) -> Expression:
        value = self._context.rule(term, "value", self._owner, is_part=True)
        return self._syntax.member(keys.key, value)

    def _in_a_row(self) -> Expression:
        """The members in order. Commas lean toward the last required one, which is always there."""
        comma = self._syntax.comma
        last = next(key for key in reversed(self._keys) if key in self._required)
        lines, is_past = [], False
        for key, term in self._keys.items():
            member = self._member(key, term)
            parts = (member,) if key == last else (comma, member) if is_past else (member, comma)
            line = sequence(*parts, is_line=True)
            lines.append(line if key in self._required else optional(line))
            is_past = is_past or key == last
        others = sequence(comma, self._other, is_line=True)
        return sequence(*lines, repeat(others, 0, None))

    def _by_states(self) -> _Ahead:
        """Finds the states before each key going forward, then writes their rules going back."""
        start = _State(0, frozenset(range(len(self._shape.clauses))))
        layers: list[dict[_State, _Moves]] = []
        states = [start]
        room = len(self._keys) + MAX_STATES * self._context.is_exact
        for key, overdue in zip(self._keys, self._deadlines(), strict=True):
            layers.append({state: self._moves(key, state) for state in states})
            targets = (target for moves in layers[-1].values() for _, target in moves)
            states = [state for state in dict.fromkeys(targets) if not state.pending & overdue]
            if (room := room - len(states)) < 0:
                raise TooComplex
        after = {state: self._others(state) for state in states}
        for index, key in reversed(list(enumerate(self._keys))):
            is_stride = index % _STRIDE == 0 and len(self._keys) > _STRIDE
            after = {
                state: self._ahead(key, moves, after, is_stride)
                for state, moves in layers[index].items()
            }
        return after[start]

    def _deadlines(self) -> list[set[int]]:
        """For each key, the clauses that no later key can satisfy."""
        indexes: dict[str | KeySet, int] = {key: index for index, key in enumerate(self._keys)}
        deadlines: list[set[int]] = [set() for _ in self._keys]
        for number, clause in enumerate(self._shape.clauses):
            if all(part.key in indexes for part in clause):
                deadlines[max(indexes[part.key] for part in clause)].add(number)
        return deadlines

    def _moves(self, key: str, state: _State) -> _Moves:
        moves: _Moves = []
        if state.members != self._high:
            count = min(state.members + 1, self._low) if self._high is None else state.members + 1
            for term, pending in self._values(
                self._keys[key], state, lambda k: k == key if isinstance(k, str) else k.covers(key)
            ):
                moves.append((self._member(key, term), _State(count, pending)))
        if key not in self._required:
            clauses = self._shape.clauses
            pending = frozenset(n for n in state.pending if Lacks(key) not in clauses[n])
            moves.append((None, _State(state.members, pending)))
        return moves

    def _values(
        self, base: Term, state: _State, is_meant: Callable[[str | KeySet], bool]
    ) -> Iterator[tuple[Term, frozenset[int]]]:
        """A key's values, divided by the clauses that they leave pending."""
        clauses = self._shape.clauses
        self._context.work.spend(sum(len(clauses[number]) for number in state.pending))
        helpful = [
            (number, part.term)
            for number in sorted(state.pending)
            for part in clauses[number]
            if isinstance(part, Has) and is_meant(part.key)
        ]
        pending = state.pending - {number for number, term in helpful if not term}
        terms = [term for number, term in helpful if number in pending]
        cause = self._shape.blame(*_CLAUSE_KEYWORDS)[-1] if terms else ()
        if self._context.logic.possible(base):
            for held, value in self._context.logic.split(base, terms, cause).items():
                yield value, pending - {number for number, term in helpful if term in held}

    def _ahead(
        self, key: str, moves: _Moves, after: dict[_State, _Ahead], is_stride: bool
    ) -> _Ahead:
        options, skipped = [], _DEAD_END
        for member, target in moves:
            ahead = after.get(target, _DEAD_END)
            if member is None:
                skipped = ahead
            else:
                options.append(
                    sequence(member, self._syntax.then(ahead.more, may_end=ahead.may_end))
                )
        if choice(*options) is NOTHING:
            return skipped
        spelled_out = (*options, *(skipped.options or [skipped.named]))
        body = choice(*spelled_out) if is_stride else choice(*options, skipped.named)
        named = part_of(self._owner, f"from-{key}", body)
        return skipped._replace(named=named, options=() if is_stride else spelled_out)

    def _others(self, state: _State) -> _Ahead:
        """The members with unnamed keys that may end the object."""
        other = self._other
        missing, room = self._low - state.members, minus(self._high, state.members)
        may_end = missing <= 0 and not state.pending
        if other is NOTHING or room == 0:
            return _Ahead(NOTHING, NOTHING, may_end)
        if missing > 1:
            reason = "a grammar cannot keep unnamed keys from being repeated"
            self._context.gaps += (Gap(path, reason) for path in self._shape.blame("minProperties"))
        if not state.pending:
            more = self._syntax.listing(other, missing, room)
        else:
            leading = repeat(
                sequence(other, self._syntax.comma), max(missing - 1, 0), minus(room, 1)
            )
            more = sequence(leading, choice(*self._deciders(state, room is None)))
        return _Ahead(NOTHING, part_of(self._owner, "others", more), may_end)

    def _deciders(self, state: _State, has_room: bool) -> Iterator[Expression]:
        """Unnamed members that satisfy all the pending clauses."""
        for keys in self._classes:

            def is_meant(asked: str | KeySet, keys: KeyClass = keys) -> bool:
                return isinstance(asked, KeySet) and is_within(keys.matched, asked)

            for term, pending in self._values(keys.value, state, is_meant):
                if not pending:
                    # Where the value decides, it stands last: the same key again would replace it.
                    most = None if has_room and term == keys.value else 0
                    trailing = repeat(sequence(self._syntax.comma, self._other), 0, most)
                    yield sequence(self._other_member(keys, term), trailing)
