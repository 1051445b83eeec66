"""A former import path."""

from gbnf_lab.grammar.syntax.counts import write_counts

__all__ = ["write_counts"]
