"""JSON Schema to GBNF."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from gbnf_lab.convert.limits import (
    MAX_KEYS,
    MAX_SCHEMA_LENGTH,
    SCHEMA_STEPS,
    STEPS_PER_CHARACTER,
    Budget,
    OutOfWork,
    TooComplex,
)
from gbnf_lab.convert.result import Conversion, Neighbour, SchemaOptions
from gbnf_lab.convert.schema.meaning.shapes import (
    WHOLE,
    Array,
    Literals,
    Number,
    Object,
    Shape,
    Shapes,
    String,
    Term,
    term_of,
)
from gbnf_lab.convert.schema.meaning.unevaluated import inexact_negations
from gbnf_lab.convert.schema.reading.nodes import SchemaNode
from gbnf_lab.convert.schema.reading.report import SchemaReport
from gbnf_lab.convert.schema.reading.schemas import ReplyForm, read_schemas
from gbnf_lab.convert.schema.writing.arrays import write_array
from gbnf_lab.convert.schema.writing.context import WritingContext
from gbnf_lab.convert.schema.writing.numbers import write_number
from gbnf_lab.convert.schema.writing.objects import write_object
from gbnf_lab.convert.schema.writing.primitives import BOOLEAN
from gbnf_lab.grammar.build.expressions import (
    NOTHING,
    Expression,
    Nonterminal,
    Text,
    choice,
    part_of,
)
from gbnf_lab.grammar.build.tidy import live_rules
from gbnf_lab.grammar.build.writer import write
from gbnf_lab.grammar.diagnostics import GrammarError, error
from gbnf_lab.grammar.limits import MAX_GRAMMAR_BYTES
from gbnf_lab.grammar.syntax.nodes import ROOT


def convert_schema(
    source: str, options: SchemaOptions, neighbours: Sequence[Neighbour] = ()
) -> Conversion:
    """A grammar whose texts are valid, but for the warnings. Raises `GrammarError`."""
    schemas = read_schemas(source, neighbours)
    report = schemas.replies[0].report
    size = len(source) + sum(len(neighbour.text) for neighbour in neighbours)
    for is_exact in (True, False):
        work = Budget(SCHEMA_STEPS + STEPS_PER_CHARACTER * min(size, MAX_SCHEMA_LENGTH), OutOfWork)
        context = WritingContext(options, work, is_exact=is_exact)
        with contextlib.suppress(OutOfWork, RecursionError):
            root, rules = _build(schemas.replies, context)
            _require_satisfiable(root, rules)
            if (gbnf := write(root)) and len(gbnf.encode()) <= MAX_GRAMMAR_BYTES:
                schemas.warn(context.gaps)
                for reply in schemas.replies:
                    schemas.warn(inexact_negations(reply.node))
                return Conversion(gbnf, schemas.diagnostics())
    reason = (
        f"is too large or too intricate to convert (an object may name {MAX_KEYS:,} keys, and the "
        f"grammar may take {MAX_GRAMMAR_BYTES:,} bytes). Split it, or remove some of its parts"
    )
    if len(schemas.replies) > 1:
        message = f"The list of tools {reason}."
        raise GrammarError(source, [error("limit", schemas.document.key_span(()), message)])
    raise report.error(report.found.path, "limit", reason)


def _require_satisfiable(root: Nonterminal, rules: list[tuple[SchemaReport, Expression]]) -> None:
    live = live_rules(root)
    for report, rule in rules:
        if rule not in live:
            raise report.error(report.found.path, "unsatisfiable", "is satisfied by no JSON value")


def _build(
    replies: Sequence[ReplyForm], context: WritingContext
) -> tuple[Nonterminal, list[tuple[SchemaReport, Expression]]]:
    """The root, and the rule of each schema."""
    root = Nonterminal(ROOT)
    rules = []
    for tool, node, report in replies:
        rule = context.rule(term_of(node), tool or ("reply" if replies[1:] else ROOT), root)
        if tool and isinstance(rule, Nonterminal):
            rule.keeps_name = True
        rules.append((report, rule))
    root.body = choice(*(rule for _, rule in rules))
    while context.unwritten:
        term, rule = context.unwritten.popleft()
        shapes = context.logic.shapes(term)
        if not context.options.open_objects:
            shapes = _with_implied_type(term, shapes)
        options = [_write(shape, rule, context) for shape in shapes]
        if len(options) > 1:
            options = [
                part_of(rule, type(shape).__name__, option)
                if isinstance(shape, Object | Array)
                else option
                for shape, option in zip(shapes, options, strict=True)
            ]
        rule.body = choice(*options)
    return root, rules


def _with_implied_type(term: Term, shapes: Shapes) -> Shapes:
    """Only the object or array shapes, if the schema has properties or items but no type."""
    if not all(free in shapes for free in (String(), Number(), Literals())) or any(
        isinstance(part, SchemaNode) and "type" in part.keywords for part in term
    ):
        return shapes
    return [
        shape
        for shape in shapes
        if (isinstance(shape, Object) and shape.is_described)
        or (isinstance(shape, Array) and (shape.has_items or shape.prefix))
    ] or shapes


def _write(shape: Shape, owner: Nonterminal, context: WritingContext) -> Expression:
    context.work.spend(30)
    if isinstance(shape, Object):
        found = write_object(shape, owner, context)
    elif isinstance(shape, Array):
        found = write_array(shape, owner, context)
    elif isinstance(shape, String):
        found = context.strings.write(shape, owner)
    elif isinstance(shape, Number):
        found = _number(shape, owner, context)
    else:
        assert isinstance(shape, Literals)
        found = _words(shape.values)
    if found is not NOTHING:
        context.gaps += shape.gaps
    return found


def _number(shape: Number, owner: Nonterminal, context: WritingContext) -> Expression:
    context.work.spend(100 * (bool(shape.low) + bool(shape.high) + 2 * len(shape.excluded)))
    try:
        return write_number(shape, owner, context.automaton_work)
    except TooComplex:
        context.give_up(shape, "multipleOf")
        steps = (WHOLE,) * shape.is_integer
        return write_number(replace(shape, steps=steps), owner, context.automaton_work)


def _words(words: tuple[str, ...]) -> Expression:
    if "true" in words and "false" in words:
        return choice(BOOLEAN, *(Text(word) for word in words if word == "null"))
    return choice(*map(Text, words))
