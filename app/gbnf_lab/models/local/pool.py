"""Many sequences in one llama.cpp cache."""

import bisect
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from gbnf_lab.models.batching import MAX_SEQUENCES, TokenIds
from gbnf_lab.models.local.context import BATCH, BatchToken, CacheFullError, NativeContext
from gbnf_lab.models.local.native import NativeVocabulary
from gbnf_lab.models.prefixes import closest, shared_length
lazy from gbnf_lab.models.protocol import Logits

HEADROOM = 16  # Cells left for each sequence to grow into, before one more is let in.
STEM_BLOCK = 64
STEM_SLOT = MAX_SEQUENCES


class _Placed(NamedTuple):
    """A sequence with its number in llama.cpp, whose first tokens were cached under `source`."""

    ids: TokenIds
    slot: int
    source: int
    cached: int


class NativePool:
    """A SequencePool on a context of its own, with flash attention where the model has it.

    The stem is what the first sequences after a restart share. It is read alone, in whole blocks,
    into the first cells. So it rounds the same way each time, and can outlast a restart.
    """

    def __init__(self, vocabulary: NativeVocabulary, cells: int, threads: int) -> None:
        self._context = NativeContext(vocabulary, cells, threads, MAX_SEQUENCES + 1)
        self._cells = cells
        self._slots: dict[TokenIds, int] = {}
        self._stem: TokenIds = ()
        self._restarted = True

    def close(self) -> None:
        self._context.close()

    def restart(self) -> None:
        self._restarted = True

    def evaluate(
        self, sequences: Sequence[TokenIds], checkpoint: Callable[[], None]
    ) -> dict[TokenIds, Logits]:
        try:
            return self._decode(self._fitting(sequences), checkpoint)
        except CacheFullError:
            # A token that was read again for its logits has two cells, but was counted once.
            return self._decode(self._fitting(sequences), checkpoint)

    def _fitting(self, sequences: Sequence[TokenIds]) -> list[TokenIds]:
        """The leading sequences that the cache can hold together, sorted."""
        group: list[TokenIds] = []
        cells = 0
        for ids in list(dict.fromkeys(sequences))[:MAX_SEQUENCES]:
            cells += len(ids) - closest(group, ids)[0]
            under_way = not self._restarted and ids[:-1] in self._slots
            if group and cells + len(group) * (1 if under_way else HEADROOM) > self._cells:
                break
            bisect.insort(group, ids)
        return group

    def _decode(
        self, group: list[TokenIds], checkpoint: Callable[[], None]
    ) -> dict[TokenIds, Logits]:
        try:
            if self._restarted:
                self._read_stem(group, checkpoint)
            placed = self._place(group)
            tokens = _unread_tokens(placed)
            rows: list[Logits] = []
            for start in range(0, len(tokens), BATCH):
                checkpoint()
                rows += self._context.decode(tokens[start : start + BATCH])
        except BaseException:
            self._context.clear()
            self._slots, self._stem, self._restarted = {}, (), True
            raise
        self._slots = {one.ids: one.slot for one in placed}
        return dict(zip(group, rows, strict=True))

    def _read_stem(self, group: list[TokenIds], checkpoint: Callable[[], None]) -> None:
        context = self._context
        common = shared_length(group[0][:-1], group[-1])
        stem = group[0][: common - common % STEM_BLOCK]
        kept = shared_length(self._stem, stem) if context.has_start(STEM_SLOT) else 0
        kept -= kept % STEM_BLOCK
        for slot in self._slots.values():
            context.truncate(slot, 0)
        context.truncate(STEM_SLOT, kept)
        for start in range(kept, len(stem), STEM_BLOCK):
            checkpoint()
            block = range(start, start + STEM_BLOCK)
            context.decode([BatchToken(stem[at], at, (STEM_SLOT,), False) for at in block])
        self._slots, self._stem, self._restarted = {}, stem, False

    def _place(self, group: list[TokenIds]) -> list[_Placed]:
        """Gives each sequence a slot that holds as much of it as the cache does."""
        context = self._context
        held = {self._stem: STEM_SLOT} | self._slots
        ordered = sorted(held)
        sources = [self._source(ids, held, ordered) for ids in group]
        # The first sequence to start from a slot takes it over. The rest go into slots that
        # nothing starts from.
        taken = {source for source, _ in sources}
        free = [slot for slot in reversed(range(MAX_SEQUENCES)) if slot not in taken]
        for slot in set(self._slots.values()) - taken:
            context.truncate(slot, 0)
        placed, claimed = [], {STEM_SLOT}
        for ids, (source, cached) in zip(group, sources, strict=True):
            slot = free.pop() if source in claimed else source
            claimed.add(source)
            if slot != source:
                context.share(source, slot, cached)
            placed.append(_Placed(ids, slot, source, cached))
        for one in placed:
            context.truncate(one.slot, one.cached)
        if closest(group, self._stem)[0] < len(self._stem):
            context.truncate(STEM_SLOT, 0)
            self._stem = ()
        return placed

    def _source(
        self, ids: TokenIds, held: dict[TokenIds, int], ordered: list[TokenIds]
    ) -> tuple[int, int]:
        """The slot to start a sequence from, and how many tokens it provides."""
        before_last = ids[:-1]  # The last token has to be decoded, for its logits.
        if before_last in held:
            return held[before_last], len(before_last)
        length, source = closest(ordered, before_last)
        if length and self._context.has_start(held[source]):
            return held[source], length
        return STEM_SLOT, 0


def _unread_tokens(placed: list[_Placed]) -> list[BatchToken]:
    """What is left to decode. A token that sequences reach in the same way is listed once.

    The sequences are sorted, so their last tokens come in the same order as they do.
    """
    tokens: list[BatchToken] = []
    slots: list[list[int]] = []
    children: dict[tuple[Hashable, int], int] = {}
    for ids, slot, source, cached in placed:
        parent: Hashable = (source, cached)
        for position in range(cached, len(ids)):
            parent = index = children.setdefault((parent, ids[position]), len(tokens))
            if index == len(tokens):
                slots.append([])
                tokens.append(BatchToken(ids[position], position, slots[-1], False))
            slots[index].append(slot)
        tokens[index] = tokens[index]._replace(wants_logits=True)
    return tokens
