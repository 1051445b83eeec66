"""Reading and writing users' files, with errors that name the cause."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from gbnf_lab.errors import LabError

MEGABYTE = 1 << 20
_ANYONE_WRITES = 0o222

Stamp = tuple[int, int, int] | None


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


def exists(path: Path) -> bool:
    """Whether there is such a file. Where that cannot be told, it raises and pathlib says no."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError, ValueError:
        return False
    return True


def stamp(path: Path) -> Stamp:
    """What changes whenever the file does, or None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def require_distinct(output: Path, inputs: Iterable[Path | None]) -> None:
    """Refuses an output that is one of the inputs, by its name or through a link."""
    for path in filter(None, inputs):
        with contextlib.suppress(OSError):  # A file that does not exist is no input.
            if output.is_file() and output.samefile(path):
                message = f"That would overwrite the input {path}. Choose another name."
                raise LabError(f"Cannot write {output}", message)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path whose content goes to `path` only once it is written whole.

    A file that exists keeps its permissions, owner and links. A read-only one is refused.
    """
    target = Path(os.path.realpath(path))  # Write through a symbolic link, not over it.
    scratch = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        if target.exists() and _is_read_only(target):
            raise LabError(f"Cannot write {path}", "The file is read-only.")
        target.parent.mkdir(parents=True, exist_ok=True)
        can_swap = not target.exists() or _make_twin(target, scratch)
        yield scratch
        if can_swap:
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(target)
        else:
            _move_content(scratch, target)
    except OSError as error:
        raise LabError(f"Cannot write {path}", f"{error.strerror}.") from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def _is_read_only(path: Path) -> bool:
    # The superuser may write to any file, so the mode is asked too.
    return not (path.stat().st_mode & _ANYONE_WRITES and os.access(path, os.W_OK))


def _make_twin(original: Path, twin: Path) -> bool:
    """Makes an empty, private file, and tells whether it could be made fit to replace the other."""
    twin.touch(0o600)
    wanted, made = original.stat(), twin.stat()
    if wanted.st_nlink > 1:
        return False
    try:
        if (made.st_uid, made.st_gid) != (wanted.st_uid, wanted.st_gid):
            os.chown(twin, wanted.st_uid, wanted.st_gid)
        shutil.copystat(original, twin)
    except PermissionError:
        return False
    return True


def _move_content(scratch: Path, target: Path) -> None:
    data = scratch.read_bytes()
    scratch.unlink()  # The room that it took is then free for the target to grow into.
    with target.open("rb+") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    """Writes the text as UTF-8, with the care of `replacing`."""
    is_stream = path.is_char_device() or path.is_fifo()  # Such as /dev/stdout: never replace it.
    with contextlib.nullcontext(path) if is_stream else replacing(path) as target:
        target.write_bytes(text.encode())
