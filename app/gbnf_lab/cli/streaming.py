"""The old home of `check_grammar`, until its last user has moved."""

from gbnf_lab.cli.inputs import check_grammar

__all__ = ["check_grammar"]
