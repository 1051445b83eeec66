"""Reading and writing users' files, with errors that name the cause."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from gbnf_lab.errors import LabError

MEGABYTE = 1 << 20


def read_text(path: Path, limit: int, *, keep_bom: bool = False) -> str:
    """The UTF-8 text of a file of at most `limit` bytes, with its line endings as they are."""
    try:
        with path.open("rb") as file:
            return read_stream(file, str(path), limit, keep_bom=keep_bom)
    except OSError as error:
        raise LabError(f"Cannot read {path}", f"{error.strerror}.") from error


def read_stream(stream: BinaryIO, name: str, limit: int, *, keep_bom: bool = False) -> str:
    if len(data := stream.read(limit + 1)) > limit:
        raise LabError(f"Cannot read {name}", f"It is over the limit of {limit:,} bytes.")
    try:
        return data.decode("utf-8" if keep_bom else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"Line {line} is not UTF-8. Save the file as UTF-8."
        raise LabError(f"Cannot read {name}", message) from error


def user_path(name: str) -> Path:
    """With `~` expanded. One that names no user stays, where pathlib would raise."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def shortest_path(path: Path) -> Path:
    """Relative to the working folder, if it is inside it."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that becomes `path` only once it is written whole."""
    target = Path(os.path.realpath(path))  # Write through a symbolic link, not over it.
    scratch = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise LabError(f"Cannot write {path}", f"{error.strerror}.") from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    """Writes atomically: after a failure the file is as it was."""
    is_stream = path.is_char_device() or path.is_fifo()  # Such as /dev/stdout: never replace it.
    with contextlib.nullcontext(path) if is_stream else replacing(path) as target:
        target.write_bytes(text.encode())
