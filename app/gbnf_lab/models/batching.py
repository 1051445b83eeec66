"""What a model offers for decoding many sequences together."""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

lazy from gbnf_lab.models.protocol import Logits

MAX_SEQUENCES = 128

TokenIds = tuple[int, ...]


class SequencePool(Protocol):
    """A cache of token sequences, in which what they start with alike is read and held once."""

    def restart(self) -> None:
        """Starts afresh: from here on, the logits round as they would in a new pool."""

    def evaluate(
        self, sequences: Sequence[TokenIds], checkpoint: Callable[[], None]
    ) -> dict[TokenIds, Logits]:
        """The logits after as many of the leading sequences as there is room for: one at least.

        The pool then holds only these. `checkpoint` is called between batches, and may raise.
        """


@runtime_checkable
class BatchingModel(Protocol):
    """A model that may be able to decode many sequences together."""

    def sequence_pool(self) -> SequencePool | None:
        """Its pool, or None if this kind of model cannot share a cache, or memory is short."""
