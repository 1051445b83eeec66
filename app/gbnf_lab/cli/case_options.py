"""Options of the commands that run cases."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from gbnf_lab.models.batching import MAX_SEQUENCES


@dataclass(frozen=True)
class CaseFlags:
    """The options that say which cases run, and how."""

    cases: Annotated[
        Path | None, Option(help="A JSONL, CSV or YAML file, in place of the preset's cases.")
    ] = None
    parallel: Annotated[
        int | None,
        Option(min=1, max=MAX_SEQUENCES, help="Cases to run at once. With 1, replies equal run's."),
    ] = None
    no_cache: Annotated[bool, Option("--no-cache", help="Neither use nor keep results.")] = False


@dataclass(frozen=True)
class SearchFlags:
    """The options of `tune`'s search."""

    effort: Annotated[int, Option(min=1, max=100, help="Search this many times as long.")] = 1
    seed: Annotated[int, Option(help="Decides which cases are held out, and which are shown.")] = 1
