"""Three facts from a GGUF file's header, without reading its vocabulary."""

import mmap
import struct
from dataclasses import dataclass
from pathlib import Path

from gbnf_lab.files import MEGABYTE

_UINT32, _STRING, _UINT64 = 4, 8, 10
_MAX_HEADER = 48 * MEGABYTE  # The largest vocabularies take about 16.
_MAX_NAME = 64


@dataclass(frozen=True)
class Header:
    """What a GGUF file says about its model."""

    architecture: str
    file_type: int | None
    context: int | None


def read_header(path: Path) -> Header | None:
    """The header, or None for anything but a readable GGUF file that names an architecture."""
    try:
        if not path.is_file():  # Opening a pipe would wait for ever.
            return None
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data[:4] != b"GGUF":
                return None
            if (start := _value_at(data, b"general.architecture", _STRING)) is None:
                return None
            length = min(struct.unpack_from("<Q", data, start)[0], _MAX_NAME)
            name = data[start + 8 : start + 8 + length]
            return Header(
                name.decode(),
                _number(data, b"general.file_type"),
                _number(data, name + b".context_length"),
            )
    except OSError, ValueError, struct.error:
        return None


def _number(data: mmap.mmap, key: bytes) -> int | None:
    for kind, form in ((_UINT32, "<I"), (_UINT64, "<Q")):
        if (start := _value_at(data, key, kind)) is not None:
            return int(struct.unpack_from(form, data, start)[0])
    return None


def _value_at(data: mmap.mmap, key: bytes, kind: int) -> int | None:
    """Searches for the key with its length and type, which no token can be mistaken for.

    Stepping from key to key would cross half a million strings, one at a time.
    """
    wanted = struct.pack("<Q", len(key)) + key + struct.pack("<I", kind)
    start = data.find(wanted, 0, _MAX_HEADER)
    return start + len(wanted) if start >= 0 else None
