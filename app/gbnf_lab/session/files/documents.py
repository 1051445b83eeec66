"""The files behind the editors: what was last read or written, and what has changed since."""

from dataclasses import replace
from pathlib import Path

from gbnf_lab.constraints.dialects import read_source
from gbnf_lab.files import Stamp, stamp, write_text
from gbnf_lab.session.loading import files_of
from gbnf_lab.storage.library import is_bundled, open_target
from gbnf_lab.storage.preset_writer import save_preset
from gbnf_lab.storage.presets import Preset, load_preset
lazy from gbnf_lab.generation.replay.writing import api_request


def _files(preset: Preset) -> list[Path]:
    return [path for path in (preset.path, preset.grammar_file, preset.request_file) if path]


def is_own(path: Path | None) -> bool:
    """Whether it may be written. Bundled files are only ever saved as copies."""
    return path is not None and not is_bundled(path)


def linked_grammar(preset: Preset, path: Path) -> Path | None:
    """The file that a preset saved there would name. A copy takes its grammar inline."""
    is_copy = preset.path not in (None, path)
    return preset.grammar_file if is_own(preset.grammar_file) and not is_copy else None


class Documents:
    """The open files, as they were last read or written."""

    def __init__(self, saved: Preset, chat_file: Path | None = None, *, seen: bool = True) -> None:
        """Unless `seen`, nothing is known of the files, and saving over them needs consent."""
        self.saved = saved
        self._stamps = {path: stamp(path) for path in _files(saved) if seen}
        self.chat_file = chat_file
        self._chat_stamp = stamp(chat_file) if chat_file else None

    def is_dirty(self, preset: Preset) -> bool:
        """Whether the preset differs from the saved one in more than its seed."""
        sampling = replace(preset.sampling, seed=self.saved.sampling.seed)
        return replace(preset, sampling=sampling) != self.saved

    def changed_on_disk(self) -> dict[Path, Stamp]:
        stamps = {path: stamp(path) for path in self._stamps}
        return {path: now for path, now in stamps.items() if now and now != self._stamps[path]}

    def holds(self, path: Path) -> bool:
        files = (*files_of(self.saved), self.chat_file)
        return path.exists() and any(f and f.exists() and f.samefile(path) for f in files)

    def would_overwrite(self, path: Path) -> bool:
        """Whether writing there loses something that the editors have not seen."""
        if path == self.chat_file:
            return stamp(path) not in (None, self._chat_stamp)
        return path.exists() and (path not in self._stamps or path in self.changed_on_disk())

    def reload(self, preset: Preset) -> Preset | None:
        """The editors with what changed on disk, or None if that would overwrite an edit."""
        changed, old = self.changed_on_disk(), self.saved
        if old.path in changed and old.path:
            new = load_preset(old.path)
        elif old.request_file:
            new = open_target(str(old.request_file))
        else:
            assert old.grammar_file
            source = read_source(old.grammar_file, old.grammar.dialect, old.grammar.options)
            new = replace(old, grammar=source)
        news = {key: value for key, value in vars(new).items() if value != getattr(old, key)}
        if any(
            getattr(preset, key) not in (getattr(old, key), value) for key, value in news.items()
        ):
            return None
        self.saved, self._stamps = new, {path: stamp(path) for path in _files(new)}
        return replace(preset, **news)

    def save_grammar(self, preset: Preset, path: Path) -> Preset:
        write_text(path, preset.grammar.text)
        self._stamps[path] = stamp(path)
        if not self.saved.path or self.saved.grammar_file == path:
            self.saved = replace(self.saved, grammar=preset.grammar, grammar_file=path)
        return replace(preset, grammar_file=path)

    def save_request(self, preset: Preset, path: Path) -> Preset:
        """Writes the application's request as the editors now have it."""
        request = api_request(preset.request)
        write_text(path, request.body)
        self._stamps[path] = stamp(path)
        preset = replace(preset, original=request, request_file=path)
        self.saved = replace(preset, examples=self.saved.examples, cases=self.saved.cases)
        return preset

    def note_chat(self, preset: Preset, path: Path) -> None:
        """Takes note of a conversation that has just been written."""
        self.chat_file, self._chat_stamp = path, stamp(path)
        if not _files(preset):
            self.saved = preset  # The editors have no other file.

    def save_preset(self, preset: Preset, path: Path) -> Preset:
        file = linked_grammar(preset, path)
        if file and (preset.grammar.text != self.saved.grammar.text or not file.exists()):
            self.save_grammar(preset, file)
        preset = replace(preset, grammar_file=file, request_file=None)
        # From the text of its old file, whose comments a copy of the user's own preset keeps.
        save_preset(preset if is_own(preset.path) else replace(preset, path=path), path)
        self.saved = preset = replace(preset, path=path)
        self._stamps = {path: stamp(path)} | ({file: self._stamps.get(file)} if file else {})
        return preset
