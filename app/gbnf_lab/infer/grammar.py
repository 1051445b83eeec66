"""A grammar that takes some samples, and other texts like them."""

import contextlib
import json
import random
import re
from collections.abc import Callable, Sequence

from gbnf_lab.constraints.dialects import Dialect, Source, build, to_gbnf
from gbnf_lab.constraints.judge import Verdict, judge
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.build.expressions import Expression, Nonterminal, Text, choice
from gbnf_lab.grammar.build.writer import write
from gbnf_lab.grammar.syntax.nodes import ROOT
from gbnf_lab.infer.json_values import schema_of_values
from gbnf_lab.infer.naming import with_column_names, with_key_names
from gbnf_lab.infer.samples import require_usable
from gbnf_lab.infer.search import structure_of
from gbnf_lab.text import require_utf8

_STUDIED = 60  # Samples to start from. The others only count where the grammar refuses them.
_ROUNDS = 6


def infer_grammar(samples: Sequence[str]) -> Source:
    """GBNF that takes every sample. Raises `LabError`."""
    texts = list(samples)
    require_usable(texts)
    require_utf8("".join(texts), "samples")
    # JSON in a spelling that converted schemas leave out is described as any other text is.
    with contextlib.suppress(ValueError, RecursionError, LabError):
        if all(text.startswith(("{", "[")) for text in texts):
            schema = json.dumps(schema_of_values([json.loads(text) for text in texts]))
            source = Source(to_gbnf(Source(schema, Dialect.JSON)).gbnf)
            if not _refused(source, texts):
                return source
    heading = _heading(texts)
    return _covering(texts[len(heading) :], lambda rows: _written(structure_of(rows), heading))


def _covering(samples: list[str], infer: Callable[[list[str]], Source]) -> Source:
    """Infers from a few samples, and again with those that the grammar refuses."""
    if len(samples) <= _STUDIED:
        return infer(samples)
    chosen = random.Random(0).sample(samples, _STUDIED)
    for _ in range(_ROUNDS):
        source = infer(chosen)
        if not (refused := _refused(source, samples)):
            return source
        chosen = chosen + refused[:: max(len(refused) // _STUDIED, 1)]
    return infer(samples)


def _refused(source: Source, samples: list[str]) -> list[str]:
    constraint = build(source)
    distinct = dict.fromkeys(samples)
    return [text for text in distinct if judge(constraint, text).verdict is not Verdict.MATCH]


def _heading(lines: list[str]) -> list[str]:
    """A table's header, with Markdown's line under it: all that has no digit above rows that do."""
    count = next((at for at, line in enumerate(lines) if re.search(r"\d", line)), 0)
    rows = lines[count:]
    is_table = len(rows) > 2 and all(re.search(r"\d", row) for row in rows)
    is_heading = count == 1 or (count == 2 and not re.search(r"\w", lines[1]))
    return lines[:count] if is_table and is_heading and _separator(lines[0], rows) else []


def _separator(header: str, rows: list[str]) -> str | None:
    return next((mark for mark in "\t|;," if all(mark in line for line in (header, *rows))), None)


def _written(structure: Expression, heading: list[str]) -> Source:
    body = with_key_names(structure)
    if heading and (separator := _separator(heading[0], [])):
        row = with_column_names(body, heading[0].split(separator), separator)
        body = choice(Nonterminal("header", choice(*map(Text, heading))), Nonterminal("row", row))
    gbnf = write(Nonterminal(ROOT, body))
    assert gbnf  # It takes the samples.
    return Source(gbnf)
