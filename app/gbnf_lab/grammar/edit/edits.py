"""A former import path."""

from gbnf_lab.grammar.fixes.edits import rule_before

__all__ = ["rule_before"]
