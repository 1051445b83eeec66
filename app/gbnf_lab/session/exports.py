"""Exports, as the command line and the TUI both ask for them."""

from gbnf_lab.doctor.examine import examine
from gbnf_lab.export.page import export_page
from gbnf_lab.generation.trace import Branch


def export_run(branch: Branch) -> str:
    return export_page(branch, [(finding.code, finding.message) for finding in examine(branch)])
