"""A bounded file of values by key. Whatever goes wrong with it only costs time."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from gbnf_lab.files import MEGABYTE

MAX_STORE_BYTES = 256 * MEGABYTE
FLUSH_SECONDS = 2.0


class ResultStore:
    """A store that several processes may share. When it is full, the oldest values go."""

    def __init__(self, path: Path, limit: int = MAX_STORE_BYTES) -> None:
        self._path = path
        self._limit = limit
        self._pending: dict[bytes, bytes] = {}
        self._flushed_at = time.monotonic()
        self._database: sqlite3.Connection | None = None
        with self._optional():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            self._database = database = sqlite3.connect(path, timeout=FLUSH_SECONDS)
            database.execute("CREATE TABLE IF NOT EXISTS kept (key BLOB UNIQUE, value BLOB)")

    def get(self, key: bytes) -> bytes | None:
        with self._optional():
            query = "SELECT value FROM kept WHERE key = ?"
            if self._database and (row := self._database.execute(query, (key,)).fetchone()):
                return bytes(row[0])
        return None

    def put(self, key: bytes, value: bytes) -> None:
        self._pending[key] = value
        if time.monotonic() - self._flushed_at > FLUSH_SECONDS:
            self._flush()

    def close(self) -> None:
        self._flush()
        if self._database:
            self._database.close()

    def _flush(self) -> None:
        pending, self._pending, self._flushed_at = self._pending, {}, time.monotonic()
        if not (pending and (database := self._database)):
            return
        with self._optional(), database:
            database.executemany("REPLACE INTO kept VALUES (?, ?)", pending.items())
            oldest = (
                "SELECT rowid FROM kept ORDER BY rowid LIMIT (SELECT count(*) / 8 + 1 FROM kept)"
            )
            while _bytes_in_use(database) > self._limit:
                if not database.execute(f"DELETE FROM kept WHERE rowid IN ({oldest})").rowcount:
                    break

    @contextlib.contextmanager
    def _optional(self) -> Iterator[None]:
        """Goes on without the file. A damaged one is removed, so that the next run starts anew."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if self._database:
                self._database.close()
            self._database = None
            if type(error) is sqlite3.DatabaseError:
                with contextlib.suppress(OSError):
                    self._path.unlink()


def _bytes_in_use(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)
