"""Moved to `production.engine_report`."""

from gbnf_lab.production.engine_report import diagnose_for

__all__ = ["diagnose_for"]
