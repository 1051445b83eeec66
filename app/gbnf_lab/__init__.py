"""A playground and debugger for constrained decoding. The names here are its Python API."""

from gbnf_lab.errors import LabError

# Lazy, since every command and child process starts by importing this package.
lazy from gbnf_lab.api import (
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
