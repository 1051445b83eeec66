"""What is worth keeping of a position's logits, to choose there again under another grammar."""

import functools
import hashlib
import math

import msgspec
import numpy as np
from numpy.typing import NDArray

from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.generation.batch.near_ties import MARGIN
from gbnf_lab.generation.decoders.chooser import Pick
from gbnf_lab.generation.decoders.protocol import TOP
from gbnf_lab.generation.decoders.scores import TokenScores, log_sum_exp
lazy from gbnf_lab.constraints.protocol import Mask

MAX_RIVALS = 2048  # Tokens that rank above the chosen one.
SMALL_MASK = 128  # Of a mask that allows no more, every token is listed.
_ENTRY = np.dtype([("id", "<i4"), ("logit", "<f4")])


class Ranking(msgspec.Struct, frozen=True, array_like=True):
    """The leading tokens at one position, and what was chosen there under which mask."""

    chosen: int
    mask_digest: bytes
    entries: bytes  # Ids with their logits, the best first.
    floor: float  # Every token whose logit reaches this is listed.
    log_total: float
    log_allowed: float


def encode_rankings(rankings: list[Ranking]) -> bytes:
    return msgspec.msgpack.encode(rankings) if rankings else b""


def decode_rankings(data: bytes) -> list[Ranking]:
    """The rankings in the data, or none if it has another shape, such as another version's."""
    try:
        return msgspec.msgpack.decode(data, type=list[Ranking])
    except msgspec.DecodeError:
        return []


def ranking_of(pick: Pick, reach: int, vocabulary: Vocabulary) -> Ranking:
    """The ranking to keep of a pick, for samplers that choose among the `reach` likeliest."""
    token, _, scores, mask = pick
    assert token is not None
    logits, best = scores.logits, scores.best(mask, max(reach, TOP))
    floor = logits.item(best[:reach][-1]) - 2 * MARGIN
    if np.count_nonzero(listed := logits >= floor) > MAX_RIVALS:
        floor = logits.item(scores.leaders[-1])
        listed = logits >= floor
    if mask is not None and np.count_nonzero(mask) <= SMALL_MASK:
        listed |= mask
    listed[[*scores.leaders[:TOP], *best, *vocabulary.ends]] = True
    ids = listed.nonzero()[0]
    entries = np.empty(len(ids), _ENTRY)
    entries["id"] = ids[np.argsort(-logits[ids], kind="stable")]
    entries["logit"] = logits[entries["id"]]
    log_allowed = scores.log_allowed(mask)
    return Ranking(token, _digest(mask), entries.tobytes(), floor, scores.log_total, log_allowed)


class ListedScores(TokenScores):
    """The scores of a kept ranking, under one mask. Tokens that it does not list have no chance."""

    def __init__(self, ranking: Ranking, mask: Mask | None, size: int) -> None:
        entries = np.frombuffer(ranking.entries, _ENTRY)
        self.leaders = entries["id"].astype(np.intp)
        logits = np.full(size, -np.inf, np.float32)
        logits[self.leaders] = entries["logit"]
        super().__init__(logits)
        self.log_total = ranking.log_total
        self._ranking = ranking
        self._mask = mask
        self._same_mask = _digest(mask) == ranking.mask_digest
        self._allowed = self._allowed_leaders(mask)

    def decides(self, reach: int) -> bool:
        """Whether the `reach` likeliest tokens that the mask allows are sure to be listed."""
        if self._same_mask or not self._unlisted_allowed:
            return True
        last = self._allowed[reach - 1 : reach]
        return bool(len(last)) and self.logits.item(last[0]) >= self._ranking.floor

    def best(self, mask: Mask | None, count: int) -> NDArray[np.intp]:
        return self._allowed[:count]

    def log_allowed(self, mask: Mask | None) -> float:
        """The log of the allowed mass. Under a new mask, unlisted tokens count as alike."""
        if self._same_mask:
            return self._ranking.log_allowed
        listed = log_sum_exp(self.logits[self._allowed])
        rest = -math.expm1(log_sum_exp(self.logits[self.leaders]) - self.log_total)
        if rest <= 0 or not self._unlisted_allowed:
            return listed
        share = self._unlisted_allowed / (len(self.logits) - len(self.leaders))
        return float(np.logaddexp(listed, self.log_total + math.log(rest * share)))

    @functools.cached_property
    def _unlisted_allowed(self) -> int:
        allowed = len(self.logits) if self._mask is None else int(np.count_nonzero(self._mask))
        return allowed - len(self._allowed)


def _digest(mask: Mask | None) -> bytes:
    if mask is None:
        return b""
    return hashlib.blake2b(np.packbits(mask).tobytes(), digest_size=8).digest()
