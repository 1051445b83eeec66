"""A playground and debugger for constrained decoding. The names here are its Python API."""

from typing import TYPE_CHECKING

from gbnf_lab.errors import LabError

if TYPE_CHECKING:
    from gbnf_lab.api import (
        CheckReport,
        GrammarLike,
        Lab,
        MatchReport,
        Reply,
        check,
        logits_processor,
        match,
        port,
        to_gbnf,
    )

__all__ = [
    "CheckReport",
    "GrammarLike",
    "Lab",
    "LabError",
    "MatchReport",
    "Reply",
    "check",
    "logits_processor",
    "match",
    "port",
    "to_gbnf",
]


def __getattr__(name: str) -> object:
    # On first use, since every command and child process starts by importing this package.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gbnf_lab import api

    return getattr(api, name)
