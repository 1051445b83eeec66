"""Finding a grammar's likely masks before a run needs them."""

import contextlib
import time

from gbnf_lab.constraints.gbnf.constraint import GbnfConstraint
from gbnf_lab.constraints.protocol import Constraint, Cursor
from gbnf_lab.constraints.vocabulary import Vocabulary, speller_of
from gbnf_lab.errors import CheckError
from gbnf_lab.grammar.analysis.sample import samples
from gbnf_lab.grammar.syntax.nodes import ROOT
from gbnf_lab.runtime import checkpoint, interruptible

SECONDS = 0.5
SAMPLES = 8
MAX_SAMPLE = 4000  # Characters. Drawing longer ones would take all the time that there is.


class _TimeIsUpError(Exception):
    """The signal that ends the warming."""


def warm(constraint: Constraint) -> None:
    """Computes the masks along a few samples, for half a second at most.

    It does nothing for Lark and KBNF, or without a vocabulary. A grammar's faults are left for
    the run to report.
    """
    if not isinstance(constraint, GbnfConstraint):
        return
    if not isinstance(vocabulary := constraint.tokenizer, Vocabulary):
        return
    deadline = time.monotonic() + SECONDS

    def check_time() -> None:
        if time.monotonic() > deadline:
            raise _TimeIsUpError

    grammar = constraint.grammar
    with contextlib.suppress(_TimeIsUpError, CheckError), interruptible(check_time):
        constraint.start().mask()
        if constraint.program.shortest.length(grammar.rules[ROOT]) > MAX_SAMPLE:
            return
        for text in samples(grammar, SAMPLES, 0, speller_of(vocabulary)):
            cursor: Cursor | None = constraint.start()
            for token in vocabulary.split(text, special=constraint.reads_tokens):
                checkpoint()
                if cursor := cursor and cursor.advance(token):
                    cursor.mask()
