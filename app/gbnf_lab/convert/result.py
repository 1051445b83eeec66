"""What goes into a conversion, and what comes out."""

from dataclasses import dataclass

from gbnf_lab.grammar.diagnostics import Diagnostic


@dataclass(frozen=True, slots=True)
class SchemaOptions:
    """The user's choices for a conversion."""

    open_objects: bool = False  # Take unlisted keys and unstated types, as the specification does.
    compact: bool = False  # No whitespace between JSON tokens.
    dot_all: bool = False  # A pattern's dot matches line breaks too.


@dataclass(frozen=True, slots=True)
class Neighbour:
    """A file that a schema refers to. Its name is relative to the schema's folder."""

    name: str
    text: str


@dataclass(frozen=True, slots=True)
class Conversion:
    """A grammar that llama.cpp loads, with warnings and notes that point into the input."""

    gbnf: str
    diagnostics: tuple[Diagnostic, ...]
