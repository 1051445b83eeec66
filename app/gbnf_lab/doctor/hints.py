"""Telling the model about the format, which it cannot see in the grammar."""

import functools

from gbnf_lab.constraints.dialects import Dialect, Source, build
from gbnf_lab.constraints.gbnf.constraint import GbnfConstraint
from gbnf_lab.constraints.protocol import plain
from gbnf_lab.convert.schema.outline import outline
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.analysis.sample import samples
from gbnf_lab.grammar.syntax.nodes import ROOT
from gbnf_lab.runtime import checkpoint

FEW_ANSWERS = 12
MAX_HINT = 1000
BLANK = "___"


@functools.lru_cache(maxsize=8)
def format_hint(source: Source) -> str | None:
    """A few lines for the prompt that describe the grammar's texts, if it gives any."""
    try:
        if source.dialect is Dialect.JSON:
            return f"Reply with only JSON of this form:\n{outline(source.text, source.neighbours)}"
        constraint = build(source)
        if not isinstance(constraint, GbnfConstraint):
            return None
        if constraint.program.shortest.length(constraint.grammar.rules[ROOT]) > MAX_HINT:
            return None
        texts = sorted(set(samples(constraint.grammar, 3 * FEW_ANSWERS, seed=0)))
        forms = sorted({_form(constraint, text[:MAX_HINT]) for text in texts})
    except LabError:
        return None
    if len(forms) <= FEW_ANSWERS and set(forms) == {text.strip() for text in texts}:
        return f"Reply with only one of: {', '.join(forms)}."
    return (
        f"Reply in this format, and with nothing else:\n{sorted(forms, key=len)[len(forms) // 2]}"
    )


def _form(constraint: GbnfConstraint, text: str) -> str:
    """The text with blanks for what character classes filled in, which a model would copy."""
    checkpoint()
    cursor, form = constraint.start(), ""
    for character in text:
        literal = any(t.label.startswith('"') for t in cursor.matched(plain(character)))
        blank = " " if character.isspace() else BLANK
        form += character if literal else "" if form.endswith((blank, BLANK)) else blank
        cursor = cursor.advance(plain(character)) or cursor
    return form.strip()
