"""The samples in a file or a paste."""

import json
import re

from gbnf_lab.errors import LabError

MAX_SAMPLES_BYTES = 4_000_000
MAX_SAMPLES = 50_000
MAX_SAMPLE_LENGTH = 20_000

_SPACE = re.compile(r"\s*")


def split_samples(text: str, *, paragraphs: bool = False) -> list[str]:
    """Each JSON value, or else each line that is not blank, or each paragraph."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    if not paragraphs and (values := _json_values(text)):
        return values
    parts = re.split(r"\n\s*\n" if paragraphs else r"\n", text)
    return [part.strip("\n") for part in parts if part.strip()]


def require_usable(samples: list[str]) -> None:
    if not samples:
        raise LabError("No samples", "Give some outputs, one to a line.")
    if len(samples) > MAX_SAMPLES:
        raise LabError("Too many samples", f"The limit is {MAX_SAMPLES:,}; twenty often suffice.")
    if max(map(len, samples)) > MAX_SAMPLE_LENGTH:
        raise LabError("A sample is too long", f"The limit is {MAX_SAMPLE_LENGTH:,} characters.")


def _json_values(text: str) -> list[str]:
    """Objects and arrays, one after another. A lone array of objects or strings gives its items."""
    found: list[str] = []
    start = len(text) - len(text.lstrip())
    while start < len(text):
        try:
            value, end = json.JSONDecoder().raw_decode(text, start)
        except ValueError, RecursionError:
            return []
        rest = _SPACE.match(text, end)
        assert rest
        if not isinstance(value, dict | list) or (rest.end() < len(text) and "\n" not in rest[0]):
            return []
        found.append(text[start:end])
        start = rest.end()
    if len(found) == 1 and isinstance(value, list) and len(value) > 1:
        if all(isinstance(item, str) for item in value):
            return value
        if all(isinstance(item, dict) for item in value):
            return [json.dumps(item, ensure_ascii=False) for item in value]
    return found
