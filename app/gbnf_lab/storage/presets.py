"""Presets: a grammar, a prompt, settings and examples in one YAML file."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path

from gbnf_lab.constraints.dialects import Dialect, Source, read_source
from gbnf_lab.convert.result import SchemaOptions
from gbnf_lab.errors import LabError
from gbnf_lab.files import MEGABYTE, read_text
from gbnf_lab.generation.request import Activation, Mode, Request, Sampling, Templating
from gbnf_lab.models.protocol import Message
from gbnf_lab.production.exchange import ApiRequest
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.yaml_reader import Section, field_names, read_yaml

MAX_PRESET_BYTES = 4 * MEGABYTE
SUFFIXES = (".yaml", ".yml")
KEYS = (
    *("name", "description", "grammar", "grammar_file", "dialect", "schema_options", "constrained"),
    *("mode", "system", "prompt", "prefill", "accept_prompt", "sampling", "examples"),
    *field_names(Activation),
)


@dataclass(frozen=True)
class Example:
    text: str
    accept: bool = True


@dataclass(frozen=True)
class Preset:
    """Also the whole state of the TUI's editors."""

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

    def with_request(self, request: Request) -> "Preset":
        shared = set(field_names(self)) & set(field_names(request)) - {"grammar"}
        return dataclasses.replace(
            self,
            grammar=request.grammar or self.grammar,
            constrained=request.grammar is not None,
            **{name: getattr(request, name) for name in shared},
        )


def load_preset(path: Path) -> Preset:
    return parse_preset(read_text(path, MAX_PRESET_BYTES), path)


def parse_preset(text: str, path: Path) -> Preset:
    top = read_yaml(text, path, KEYS)
    grammar, grammar_file = _read_grammar(top, path)
    examples = top.section("examples", ("accept", "reject"))
    activation: Activation = top.fill(Activation())
    if "lazy" not in top and any(key.startswith("trigger") and key in top for key in KEYS):
        activation = dataclasses.replace(activation, lazy=True)
    accept: tuple[str, ...] = examples.get("accept", tuple[str, ...], ())
    reject: tuple[str, ...] = examples.get("reject", tuple[str, ...], ())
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
    )


def _read_grammar(top: Section, path: Path) -> tuple[Source, Path | None]:
    dialect = top.get("dialect", Dialect, None)
    options = top.section("schema_options", field_names(SchemaOptions)).fill(SchemaOptions())
    if "grammar_file" not in top:
        if "grammar" not in top:
            raise LabError(f"{path}:1", "a preset needs `grammar` or `grammar_file`.")
        return Source(top.get("grammar", str, ""), dialect or Dialect.GBNF, options), None
    if "grammar" in top:
        raise top.error("grammar_file", "give either grammar or grammar_file, not both.")
    try:
        file = (path.parent / top.get("grammar_file", str, "").replace("\\", "/")).resolve()
        if not file.is_file():  # Reading a pipe or a terminal would never end.
            raise LabError(f"Cannot read {file}", "No such file.")
        return read_source(file, dialect, options), file
    except (LabError, OSError, ValueError, RuntimeError) as error:
        raise top.error("grammar_file", str(error)) from error
