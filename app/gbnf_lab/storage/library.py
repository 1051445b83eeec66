"""Finding presets: the project's, the user's and the bundled ones, in that order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gbnf_lab.constraints.dialects import Dialect, Source, is_schema_file
from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.files import exists, shortest_path, user_path
from gbnf_lab.generation.replay.reading import read_request
from gbnf_lab.grammar.diagnostics import locate
from gbnf_lab.places import BUNDLED, config_folder
from gbnf_lab.production.exchange import ApiRequest
from gbnf_lab.production.holders.holder import Holder, read_holder
from gbnf_lab.production.requests.body import request_in
from gbnf_lab.storage.cases import is_case_file
from gbnf_lab.storage.conversations import is_conversation, load_conversation
from gbnf_lab.storage.presets import SUFFIXES, Preset, load_preset
from gbnf_lab.text import nearest, quote

FIRST_PRESET = "contact-card"
STARTERS = {
    Dialect.GBNF: 'root ::= "yes" | "no"\n',
    Dialect.JSON: '{"enum": ["yes", "no"]}\n',
    Dialect.REGEX: "yes|no\n",
    Dialect.LARK: 'start: "yes" | "no"\n',
    Dialect.KBNF: 'start ::= "yes" | "no";\n',
}


@dataclass(frozen=True)
class PresetEntry:
    """A preset that can be opened by name."""

    key: str  # What a user types: the path below its folder, without the extension.
    origin: str
    path: Path

    def about(self) -> str:
        """The description on one line, or why the preset does not load."""
        try:
            return " ".join(load_preset(self.path).description.split())
        except LabError as error:
            return f"✗ {error}"


def user_folder() -> Path:
    return config_folder() / "presets"


def is_bundled(path: Path) -> bool:
    folders = (BUNDLED / "presets", BUNDLED / "grammars")
    return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)


def preset_files(folder: Path) -> list[Path]:
    files = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    files = (path for path in files if not is_case_file(path))
    visible = (p for p in files if not any(n[0] == "." for n in p.relative_to(folder).parts))
    return sorted(filter(Path.is_file, visible), key=lambda path: (len(path.parts), path))


def entries() -> Iterator[PresetEntry]:
    folders = {"project": Path("presets"), "user": user_folder(), "bundled": BUNDLED / "presets"}
    # In the checkout, the project's folder is the bundled one.
    origins = {folder.resolve(): origin for origin, folder in folders.items()}
    for folder, origin in origins.items():
        for path in preset_files(folder):
            yield PresetEntry(path.relative_to(folder).with_suffix("").as_posix(), origin, path)


def starter(dialect: Dialect, file: Path | None = None) -> Preset:
    """A grammar to begin from, for a file that does not exist yet or for none."""
    grammar = Source(STARTERS[dialect], dialect)
    return (
        Preset(file.name, grammar=grammar, grammar_file=file) if file else Preset(grammar=grammar)
    )


def locate_target(name: str) -> Path:
    """The file that a path, a preset's name or `file.py:Name` stands for."""
    path = user_path(name)
    listed = [] if path.is_file() else list(entries())  # A file needs no search of the folders.
    known = {entry.key.lower(): entry for entry in reversed(listed)}
    if name.lower() in known:
        return known[name.lower()].path
    if path.suffix or exists(path):
        return path
    close = nearest(name, known)
    hint = f"Did you mean {close}?" if close else "`gbnf-lab presets` lists them."
    raise LabError("No such preset", f"{quote(name)} is neither a file nor a preset's name. {hint}")


def stored_preset(path: Path) -> Preset | None:
    """The preset that the file is, or a conversation's. None for any other kind of file."""
    if path.suffix.lower() in SUFFIXES and not is_schema_file(path):
        return load_preset(path)
    return load_conversation(path).preset if is_conversation(path) else None


def open_target(name: str, dialect: Dialect | None = None) -> Preset:
    """Whatever the user names, as a preset: also a grammar, a request, a log or a program.

    `file.py:Name` runs that file, so the name must be one that the user typed.
    """
    path = locate_target(name)
    if preset := stored_preset(path):
        return preset
    preset = _held_preset(holder := read_holder(path, dialect))
    if preset.grammar_file or preset.request_file:
        return preset
    return replace(preset, holder_file=(holder.origin or path).resolve())


def open_grammar(name: str, dialect: Dialect | None = None) -> Preset:
    """As `open_target`, but it refuses a request that has no grammar."""
    preset = open_target(name, dialect)
    if preset.original and not preset.grammar.text:
        reason = "It is a request with no schema, tools or grammar, so any reply is allowed."
        raise CheckError(f"No grammar in {name}", reason)
    return preset


def grammar_name(preset: Preset) -> str:
    """The name of the text in which the grammar's line numbers are counted."""
    if preset.grammar_file:
        return str(shortest_path(preset.grammar_file))
    return f"{preset.path or preset.name} (grammar)"


def request_preset(name: str, original: ApiRequest) -> Preset:
    request = read_request(original)
    return Preset(name, history=request.history).with_request(request)


def _held_preset(holder: Holder) -> Preset:
    """The preset of a file's grammar: of several, a program's first or a log's latest."""
    if not holder.grammars:
        problem = holder.problems[0]
        line, _ = locate(holder.text, problem.span.start)
        raise CheckError(f"{holder.name}:{line}", problem.message)
    held = holder.grammars[0]
    name, source, file = Path(holder.name).name, held.source, holder.file and holder.file.resolve()
    if source.dialect is Dialect.JSON and (original := request_in(source.text, held.api)):
        # Saving would turn a request in YAML, or one with comments, into plain JSON.
        preset = request_preset(name, original)
        return replace(preset, request_file=file if original.body == source.text else None)
    return Preset(name, grammar=source, grammar_file=file)
