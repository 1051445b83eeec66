"""What a session tells or asks its front end."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import Diagnostic
from gbnf_lab.session.core.turns import RunOrder
from gbnf_lab.session.core.workers import Action


@dataclass(frozen=True)
class Notice:
    """Something to tell the user in passing."""

    text: str


@dataclass(frozen=True)
class Failure:
    """A command or a background job that could not be done."""

    error: LabError


@dataclass(frozen=True)
class Opened:
    """The editors now hold another document."""


@dataclass(frozen=True)
class RunStarted:
    """A run has been handed to the model."""

    order: RunOrder


@dataclass(frozen=True)
class RunEnded:
    """A run is over, and its reply or the reason that it could not start is selected."""

    order: RunOrder


@dataclass(frozen=True)
class ComparisonReady:
    """Two replies are selected, to be shown side by side."""


@dataclass(frozen=True)
class FixQuestion:
    """Should a fix be kept, given what it does to the cases?"""

    title: str
    effect: str
    recommended: bool
    keep: Action


@dataclass(frozen=True)
class Unfixable:
    """The problem that is in most need of a fix has none."""

    problem: Diagnostic


class FileKind(Enum):
    """What a file that is to be saved will hold."""

    PRESET = auto()
    GRAMMAR = auto()
    REQUEST = auto()
    CONVERSATION = auto()


@dataclass(frozen=True)
class PathQuestion:
    """Where should it be saved? Not answering cancels the save."""

    kind: FileKind
    suggestion: Path
    answer: Callable[[Path], object]


@dataclass(frozen=True)
class ReplaceQuestion:
    """May a file be replaced that holds something that is not open here?"""

    path: Path
    proceed: Action


@dataclass(frozen=True)
class UnsavedQuestion:
    """What should become of unsaved work, before it is left?"""

    unsaved: tuple[str, ...]
    keep: Action
    save: Action
    discard: Action


Event = (
    Notice
    | Failure
    | Opened
    | RunStarted
    | RunEnded
    | ComparisonReady
    | Unfixable
    | FixQuestion
    | PathQuestion
    | ReplaceQuestion
    | UnsavedQuestion
)
Emit = Callable[[Event], object]
