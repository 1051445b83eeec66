"""Which keys an object may have: those that it names, and classes of other keys."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gbnf_lab.convert.limits import MAX_CASES, TooComplex
from gbnf_lab.convert.regex.scanner import Scanner
from gbnf_lab.convert.schema.meaning.algebra import meet
from gbnf_lab.convert.schema.meaning.shapes import NEVER, Has, KeySet, Object, String, Term, both
from gbnf_lab.convert.schema.meaning.simplify import simplify, takes_string
from gbnf_lab.convert.schema.writing.context import WritingContext
from gbnf_lab.grammar.build.expressions import NOTHING, Expression, Nonterminal, choice, part_of


@dataclass(frozen=True, slots=True)
class KeyClass:
    """Unnamed keys that match the same patterns, and so are treated alike."""

    key: Expression
    matched: frozenset[Scanner]
    value: Term


def is_within(matched: frozenset[Scanner], keys: KeySet) -> bool:
    return (keys.pattern is None or keys.pattern in matched) and matched.isdisjoint(
        keys.but_patterns
    )


def _key_sets(shape: Object) -> list[KeySet]:
    asked = (part.key for clause in shape.clauses for part in clause)
    return [*(keys for keys, _ in shape.ruled), *(key for key in asked if isinstance(key, KeySet))]


def all_names(shape: Object) -> list[str]:
    """Every key that the shape mentions, in the order in which they are written."""
    asked = (part.key for clause in shape.clauses for part in clause)
    names = (
        *shape.listed,
        *shape.required,
        *(key for key, _ in shape.named),
        *(key for key in asked if isinstance(key, str)),
        *(key for keys in _key_sets(shape) for key in sorted(keys.but_names)),
    )
    return list(dict.fromkeys(names))


def _name_shapes(shape: Object, context: WritingContext) -> list[String]:
    found = [name for name in context.logic.shapes(shape.names) if isinstance(name, String)]
    context.gaps += (gap for name in found for gap in name.gaps)
    return found


def named_keys(shape: Object, context: WritingContext, *, is_open: bool) -> dict[str, Term]:
    """The named keys in order, with NEVER as the value of one that may not be there."""
    offered = {*shape.listed, *shape.required}
    offered.update(
        part.key
        for clause in shape.clauses
        for part in clause
        if isinstance(part, Has) and isinstance(part.key, str) and not part.term
    )
    patterns = [keys for keys, _ in shape.ruled if keys.pattern]
    names = _name_shapes(shape, context)
    return {
        key: shape.value(key)
        if (is_open or key in offered or any(keys.covers(key) for keys in patterns))
        and any(takes_string(name, key) for name in names)
        else NEVER
        for key in all_names(shape)
    }


def key_classes(
    shape: Object, owner: Nonterminal, context: WritingContext, *, is_open: bool
) -> list[KeyClass]:
    if any(
        not keys.pattern and not keys.but_patterns and term == NEVER for keys, term in shape.ruled
    ):
        return []
    offered = {keys.pattern for keys, _ in shape.ruled}
    classes = []
    for unnamed in _by_pattern(shape, context):
        matched = frozenset(pattern for pattern, wanted in unnamed.patterns if wanted)
        value = both(*(term for keys, term in shape.ruled if is_within(matched, keys)))
        if (is_open or matched & offered) and context.logic.possible(value):
            key = part_of(owner, "key", choice(*_spellings(shape, unnamed, owner, context)))
            if key is not NOTHING:
                classes.append(KeyClass(key, matched, value))
    return classes


def _by_pattern(shape: Object, context: WritingContext) -> list[String]:
    patterns = [p for keys in _key_sets(shape) for p in (keys.pattern, *keys.but_patterns) if p]
    parts = [String(excluded=tuple(all_names(shape)), origins=shape.origins)]
    for pattern in dict.fromkeys(patterns):
        parts = [
            replace(part, patterns=(*part.patterns, (pattern, wanted)))
            for part in parts
            for wanted in (True, False)
        ]
        # A single pattern is written as it stands, without an automaton.
        if len(set(patterns)) > 1:
            parts = [part for part in parts if not context.strings.is_empty(part)]
        if len(parts) > MAX_CASES:
            raise TooComplex
    return parts


def _spellings(
    shape: Object, unnamed: String, owner: Nonterminal, context: WritingContext
) -> Iterator[Expression]:
    states = Nonterminal("key", parent=owner, is_part=True)
    for name in _name_shapes(shape, context):
        if isinstance(allowed := simplify(meet(unnamed, name), context.logic.possible), String):
            yield context.strings.write(allowed, states)
