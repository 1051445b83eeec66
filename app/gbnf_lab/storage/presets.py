"""Presets: a grammar, a prompt, settings and examples in one YAML file."""

import contextlib
import dataclasses
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from gbnf_lab.constraints.dialects import Dialect, Source, read_source, with_neighbours
from gbnf_lab.convert.result import SchemaOptions
from gbnf_lab.errors import LabError
from gbnf_lab.files import MEGABYTE, read_text
from gbnf_lab.generation.request import Activation, Mode, Request, Sampling, Templating
from gbnf_lab.models.protocol import Message
from gbnf_lab.production.exchange import ApiRequest
from gbnf_lab.storage.cases import Case, case_from_yaml, read_cases
from gbnf_lab.storage.turns import read_history
from gbnf_lab.storage.yaml_reader import BOOLEANS, JSON_WORDS, YamlSection, field_names, read_yaml

MAX_PRESET_BYTES = 4 * MEGABYTE
MOST_SAMPLE_EXAMPLES = 1000
SUFFIXES = (".yaml", ".yml")
KEYS = (
    *("name", "description", "grammar", "grammar_file", "dialect", "schema_options", "constrained"),
    *("mode", "system", "prompt", "prefill", "accept_prompt", "sampling", "examples"),
    *field_names(Activation),
    *field_names(Templating),
    *("chat_template_file", "history", "original", "cases", "cases_file", "answer_rule"),
)


@dataclass(frozen=True)
class Example:
    """A text that the grammar must accept, or must reject."""

    text: str
    accept: bool = True


def examples_of(samples: Iterable[str]) -> tuple[Example, ...]:
    """The first different samples, as texts to accept. Each is judged again after every edit."""
    return tuple(map(Example, dict.fromkeys(samples)))[:MOST_SAMPLE_EXAMPLES]


@dataclass(frozen=True)
class Preset:
    """A grammar with its prompt, settings, examples and cases. The playground edits one."""

    name: str = "Untitled"
    description: str = ""
    grammar: Source = field(default_factory=lambda: Source(""))
    grammar_file: Path | None = None
    constrained: bool = True
    mode: Mode = Mode.CHAT
    system: str = ""
    prompt: str = ""
    prefill: str = ""
    accept_prompt: bool = False
    sampling: Sampling = field(default_factory=Sampling)
    activation: Activation = field(default_factory=Activation)
    examples: tuple[Example, ...] = ()
    path: Path | None = None
    history: tuple[Message, ...] = ()  # Earlier turns, such as worked examples.
    templating: Templating = field(default_factory=Templating)
    chat_template_file: Path | None = None
    original: ApiRequest | None = None
    cases: tuple[Case, ...] = ()  # Those written in the preset itself.
    cases_file: Path | None = None
    answer_rule: str = ""
    request_file: Path | None = None  # The file that holds the request's body and nothing else.
    holder_file: Path | None = None  # A file that holds the grammar among more. Never written.

    @property
    def request(self) -> Request:
        return Request(
            self.grammar if self.constrained else None,
            self.prompt,
            self.mode,
            self.system,
            self.prefill,
            self.accept_prompt,
            sampling=self.sampling,
            activation=self.activation,
            history=self.history,
            templating=self.templating,
            original=self.original,
        )

    @property
    def has_cases(self) -> bool:
        return bool(self.cases or self.cases_file)

    def all_cases(self) -> tuple[Case, ...]:
        """Its own cases, then those of its file, which is read now."""
        return self.cases + (read_cases(self.cases_file) if self.cases_file else ())

    def with_request(self, request: Request) -> Preset:
        """With the settings of a request made from `self.request`. Its turns are not taken."""
        shared = set(field_names(self)) & set(field_names(request)) - {"grammar", "history"}
        return dataclasses.replace(
            self,
            grammar=request.grammar or self.grammar,
            constrained=request.grammar is not None,
            **{name: getattr(request, name) for name in shared},
        )


def load_preset(path: Path) -> Preset:
    return parse_preset(read_text(path, MAX_PRESET_BYTES), path)


def parse_preset(text: str, path: Path) -> Preset:
    top = read_yaml(text, path, KEYS, holds_prose=True)
    grammar, grammar_file = _read_grammar(top)
    examples = top.section("examples", ("accept", "reject"))
    activation: Activation = top.fill(Activation())
    if "lazy" not in top and any(key.startswith("trigger") and key in top for key in KEYS):
        activation = dataclasses.replace(activation, lazy=True)
    accept: tuple[str, ...] = examples.get("accept", tuple[str, ...], ())
    reject: tuple[str, ...] = examples.get("reject", tuple[str, ...], ())
    templating, chat_template_file = _read_templating(top)
    return Preset(
        name=top.get("name", str, path.stem),
        description=top.get("description", str, ""),
        grammar=grammar,
        grammar_file=grammar_file,
        constrained=top.get("constrained", bool, True),
        mode=top.get("mode", Mode, Mode.CHAT),
        system=top.get("system", str, ""),
        prompt=top.get("prompt", str, ""),
        prefill=top.get("prefill", str, ""),
        accept_prompt=top.get("accept_prompt", bool, False),
        sampling=top.section("sampling", field_names(Sampling)).fill(Sampling()),
        activation=activation,
        examples=(*map(Example, accept), *(Example(text, False) for text in reject)),
        path=path,
        history=read_history(top),
        templating=templating,
        chat_template_file=chat_template_file,
        original=_read_original(top),
        cases=tuple(case_from_yaml(top.file, node) for node in top.items("cases")),
        cases_file=_linked_file(top, "cases_file"),
        answer_rule=top.get("answer_rule", str, ""),
    )


def _read_grammar(top: YamlSection) -> tuple[Source, Path | None]:
    dialect = top.get("dialect", Dialect, None)
    options = top.section("schema_options", field_names(SchemaOptions)).fill(SchemaOptions())
    text = top.get("grammar", str, "")
    if file := _linked_file(top, "grammar_file", instead_of="grammar"):
        with _reading(top, "grammar_file", file):
            return read_source(file, dialect, options), file
    if "grammar" not in top:
        raise LabError(f"{top.file.path}:1", "a preset needs `grammar` or `grammar_file`.")
    source = Source(text, dialect or Dialect.GBNF, options)
    return with_neighbours(source, top.file.path.parent), None


def _read_templating(top: YamlSection) -> tuple[Templating, Path | None]:
    given = {}
    if isinstance(node := top.nodes.get("template_options"), yaml.MappingNode):
        options = top.file.json(node, "Each of template_options", JSON_WORDS | BOOLEANS)
        given["template_options"] = json.dumps(options, ensure_ascii=False) if options else ""
    if file := _linked_file(top, "chat_template_file", instead_of="chat_template"):
        with _reading(top, "chat_template_file", file):
            given["chat_template"] = read_text(file, MAX_PRESET_BYTES)
    return top.fill(Templating(), **given), file


def _read_original(top: YamlSection) -> ApiRequest | None:
    original = top.section("original", field_names(ApiRequest))
    if not original.nodes:
        return None
    if not all(key in original for key in field_names(ApiRequest)):
        raise top.error("original", "original needs both `path` and `body`.")
    return ApiRequest(original.get("path", str, ""), original.get("body", str, ""))


def _linked_file(top: YamlSection, key: str, instead_of: str = "") -> Path | None:
    """The file that a key names, relative to the preset."""
    if key not in top:
        return None
    if instead_of in top:
        raise top.error(key, f"give either {instead_of} or {key}, not both.")
    name = top.file.scalar(top.nodes[key], key).replace("\\", "/")
    try:
        return (top.file.path.parent / name).resolve()
    except (OSError, ValueError, RuntimeError) as error:
        raise top.error(key, f"{key} is not a usable path: {error}.") from error


@contextlib.contextmanager
def _reading(top: YamlSection, key: str, file: Path) -> Iterator[None]:
    """Reports a linked file's faults at the line that names it."""
    try:
        if not file.is_file():  # Reading a pipe or a terminal would never end.
            raise LabError(f"Cannot read {file}", "No such file.")
        yield
    except (LabError, OSError) as error:
        raise top.error(key, str(error)) from error
