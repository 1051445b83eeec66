"""A former import path."""

from gbnf_lab.grammar.diagnostics import renaming
from gbnf_lab.grammar.syntax.names import mentions

__all__ = ["mentions", "renaming"]
