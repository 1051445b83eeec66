"""A running proxy with its log, for tests."""

import contextlib
import queue

from gbnf_lab.proxy.process import address_of, listen, proxying
from gbnf_lab.session.traffic import TrafficLog


class Watched:
    def __init__(self, url):
        self.url, self.log, self._judged = url, TrafficLog(url), queue.SimpleQueue()
        self.log.on_done = self._judged.put

    @contextlib.contextmanager
    def judging(self, count=1):
        """Gives a list, which after the block holds the entries of the block's requests."""
        entries = []
        yield entries
        entries += (self._judged.get(timeout=30) for _ in range(count))


@contextlib.contextmanager
def watching(upstream):
    with listen("127.0.0.1", 0) as listener:
        watched = Watched(address_of(listener))
        with proxying(listener, upstream, watched.log.update, watched.log.warn):
            yield watched
