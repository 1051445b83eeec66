"""A former import path."""

from gbnf_lab.grammar.parsing.parser import parse

__all__ = ["parse"]
