"""Decoding on a thread of its own, one token ahead of the stepper."""

import queue
import threading
from collections.abc import Callable, Sequence

from gbnf_lab.generation.decoders.chooser import Pick, TokenChooser
from gbnf_lab.generation.decoders.score_source import ScoreSource
lazy from gbnf_lab.constraints.protocol import Mask


class DecodingThread:
    """A thread that goes from each pick straight on to the next decode, while `goes_on` says so.

    Meanwhile the caller inspects that pick and works out the next mask. The grammar is touched
    only on the caller's thread.
    """

    def __init__(
        self,
        source: ScoreSource,
        chooser: TokenChooser,
        reply: Sequence[int],
        goes_on: Callable[[Sequence[int]], bool],
    ) -> None:
        self._source = source
        self._chooser = chooser
        self._goes_on = goes_on
        self._masks: queue.SimpleQueue[Mask | None] = queue.SimpleQueue()
        self._picks: queue.SimpleQueue[Pick | BaseException | None] = queue.SimpleQueue()
        self._closed = False
        self._thread = threading.Thread(target=self._decode, args=(list(reply),), daemon=True)
        self._thread.start()

    def next_pick(self, mask: Mask | None) -> Pick | None:
        """The next pick, made under this mask, or None once the thread has ended."""
        self._masks.put(mask)
        if isinstance(pick := self._picks.get(), BaseException):
            raise pick
        if pick:
            # The store keeps these, and new memory is slow to touch. That cost is paid here, and
            # the thread gets to use the old memory again.
            pick.scores.logits = pick.scores.logits.copy()
        return pick

    def close(self) -> None:
        """Waits until the model is free for others."""
        self._closed = True
        self._masks.put(None)
        self._thread.join()

    def _decode(self, reply: list[int]) -> None:
        try:
            while not self._closed and self._goes_on(reply):
                scores, mask = self._source.scores(reply), self._masks.get()
                if self._closed:
                    break
                self._picks.put(pick := self._chooser.pick(reply, scores, mask))
                if pick.token is None:
                    break
                reply.append(pick.token)
        except BaseException as error:
            self._picks.put(error)
        self._picks.put(None)
