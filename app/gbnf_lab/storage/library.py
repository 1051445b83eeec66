"""Finding presets: the project's, the user's and the bundled ones, in that order."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gbnf_lab.constraints.dialects import Dialect, Source, read_source
from gbnf_lab.errors import LabError
from gbnf_lab.files import user_path
from gbnf_lab.places import BUNDLED, config_folder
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
class Entry:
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
    visible = (p for p in files if not any(n[0] == "." for n in p.relative_to(folder).parts))
    return sorted(filter(Path.is_file, visible), key=lambda path: (len(path.parts), path))


def entries() -> Iterator[Entry]:
    folders = {"project": Path("presets"), "user": user_folder(), "bundled": BUNDLED / "presets"}
    # In the checkout, the project's folder is the bundled one.
    origins = {folder.resolve(): origin for origin, folder in folders.items()}
    for folder, origin in origins.items():
        for path in preset_files(folder):
            yield Entry(path.relative_to(folder).with_suffix("").as_posix(), origin, path)


def starter(dialect: Dialect, file: Path | None = None) -> Preset:
    """A grammar to begin from, for a file that does not exist yet or for none."""
    grammar = Source(STARTERS[dialect], dialect)
    return (
        Preset(file.name, grammar=grammar, grammar_file=file) if file else Preset(grammar=grammar)
    )


def open_target(name: str, dialect: Dialect | None = None) -> Preset:
    """A preset by path or by name, a conversation's, or a grammar file as a preset of its own."""
    path = user_path(name)
    listed = [] if path.is_file() else list(entries())  # A file needs no search of the folders.
    known = {entry.key.lower(): entry for entry in reversed(listed)}
    if name.lower() in known:
        path = known[name.lower()].path
    if path.suffix.lower() in SUFFIXES:
        return load_preset(path)
    if is_conversation(path):
        return load_conversation(path).preset
    if path.suffix or path.exists():
        return Preset(path.name, grammar=read_source(path, dialect), grammar_file=path.resolve())
    close = nearest(name, known)
    hint = f"Did you mean {close}?" if close else "`gbnf-lab presets` lists them."
    raise LabError("No such preset", f"{quote(name)} is neither a file nor a preset's name. {hint}")
