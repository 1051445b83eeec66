"""What marks a file as a recording of traffic, known without the cost of reading one."""

from pathlib import Path

RECORDING_HEADER = b'{"gbnf-lab":"traffic","version":1}'


def is_recording(path: Path) -> bool:
    """Only a regular file is looked at, since a pipe can be read but once."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return RECORDING_HEADER in file.read(len(RECORDING_HEADER) + 3)  # It may have a BOM.
    except OSError:
        return False
