"""The public Python API, which the package itself exports. llama.cpp loads only with a model."""

from __future__ import annotations

import functools
import json
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from gbnf_lab.constraints import dialects
from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.constraints.judge import Verdict, judge
from gbnf_lab.constraints.protocol import labels_of
from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Step, StopReason
from gbnf_lab.grammar.diagnostics import Diagnostic, Severity
from gbnf_lab.models.protocol import ModelOptions, Progress
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.session import loading
from gbnf_lab.session.checking import CheckOptions, check_file, check_source
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.presets import Preset
from gbnf_lab.storage.settings import load_settings
from gbnf_lab.text import require_utf8
lazy from gbnf_lab.doctor.finding import Finding
lazy from gbnf_lab.evaluate.inputs import required_cases
lazy from gbnf_lab.evaluate.results import Evaluation
lazy from gbnf_lab.evaluate.run import evaluate
lazy from gbnf_lab.generation.processor import logits_processor as make
lazy from gbnf_lab.generation.runner import Runner
lazy from gbnf_lab.grammar.load import load
lazy from gbnf_lab.models.loading import load_model
lazy from gbnf_lab.production.holders.pydantic_class import schema_of_class
lazy from gbnf_lab.production.port.document import port as port_source
lazy from gbnf_lab.session.outcome import RunOutcome, run_request

type GrammarLike = str | Mapping[str, Any] | Sequence[Mapping[str, Any]] | type | Path
"""GBNF text; a schema, tool list or request as plain data; a Pydantic class; or a file."""


@dataclass(frozen=True)
class CheckReport:
    """What is wrong with a grammar. The spans of its diagnostics index `text`."""

    text: str
    diagnostics: tuple[Diagnostic, ...]

    @property
    def ok(self) -> bool:
        return not any(one.severity is Severity.ERROR for one in self.diagnostics)

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True)
class MatchReport:
    """Whether a text fits a grammar. `offset` counts the characters that do."""

    verdict: Verdict
    offset: int
    expected: list[str]
    reason: str

    def __bool__(self) -> bool:
        return self.verdict is Verdict.MATCH


@dataclass(frozen=True)
class Reply:
    """What a model wrote, with each token's candidates and the faults that the doctor found."""

    text: str
    complete: bool
    stop_reason: StopReason
    findings: list[Finding]
    steps: tuple[Step, ...]

    def __repr__(self) -> str:
        codes = [finding.code for finding in self.findings]
        return f"Reply({self.text!r}, complete={self.complete}, findings={codes})"


def check(grammar: GrammarLike, *, engine: str | None = None) -> CheckReport:
    """Finds every problem, without a model. With `engine`, that engine's failures are errors."""
    named = _engine(engine)
    if isinstance(grammar, Path):
        checked = check_file(grammar, CheckOptions(engine=named))
        return CheckReport(checked.text, checked.diagnostics)
    source = _source(grammar)
    return CheckReport(source.text, tuple(check_source(source, engine=named)))


def match(grammar: GrammarLike, text: str) -> MatchReport:
    """Tests one text. For a schema, the text must also be valid where the grammar is looser."""
    if not isinstance(text, str):
        raise LabError("Not a text", f"Give a str, not {type(text).__name__}.")
    require_utf8(text, "text")
    source = _source(grammar)
    constraint, tokenizer = _text_constraint(source)
    result = judge(constraint, text, tokenizer, source=source)
    return MatchReport(result.verdict, result.offset, labels_of(result.expected), result.reason)


def to_gbnf(grammar: GrammarLike) -> str:
    """The GBNF that llama.cpp is to be given. `check` names what it does not enforce."""
    return load(dialects.to_gbnf(_source(grammar)).gbnf).source


def port(schema: GrammarLike, *, engine: str | None = None) -> Any:
    """The schema, tool list or request in the same shape, such that every known engine takes it.

    With `engine`, it changes only what that one needs. Each change that lets more values through is
    reported as a `UserWarning`.
    """
    source = loading.read_whole(schema) if isinstance(schema, Path) else _source(schema)
    ported = port_source(replace(source, dialect=Dialect.JSON), _engine(engine))
    for loosening in ported.loosenings:
        warnings.warn(loosening.message, stacklevel=2)
    return ported.value


def logits_processor(llm: Any, grammar: GrammarLike) -> Any:
    """Holds a `llama_cpp.Llama` to the grammar. Pass it as that model's `logits_processor`."""
    return make(llm, _source(grammar))


class Lab:
    """A model to run grammars on. It loads on first use, and is for one thread at a time.

    What is not given comes from the settings file, and then from the defaults.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        server: str | None = None,
        threads: int | None = None,
        gpu_layers: int | None = None,
        context: int | None = None,
        progress: Progress = lambda *_: None,
    ) -> None:
        given = ModelOptions(
            os.fspath(model) if model else None, server, threads, gpu_layers, context
        )
        self.options = load_settings().overridden(given).model
        self._progress = progress
        self._runner: Runner | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._runner:
            self._runner.model.close()
        self._runner = None

    def load(self) -> Runner:
        """Loads the model now, if it is not loaded yet."""
        if not self._runner:
            self._runner = Runner(load_model(self.options, self._progress))
        return self._runner

    def run(
        self,
        grammar: GrammarLike | None,
        prompt: str | None = None,
        *,
        on_step: Callable[[Step], None] = lambda _: None,
        **settings: object,
    ) -> Reply:
        """Generates one reply. `settings` are preset keys, such as `system` or `temperature`."""
        work = _conversation(grammar)
        preset = loading.with_settings(work.preset, {"prompt": prompt, **settings})
        outcome = self.run_request(loading.request_of(replace(work, preset=preset)), on_step)
        if (branch := outcome.branch).stop_reason is StopReason.CANCELLED:
            raise KeyboardInterrupt  # A program's loop must not go on as if nothing had happened.
        return Reply(
            branch.text, branch.complete, branch.stop_reason, outcome.findings, branch.steps
        )

    def run_request(self, request: Request, on_step: Callable[[Step], None]) -> RunOutcome:
        """`run` for the package's own use, with everything that was recorded."""
        return run_request(self.load(), request, control=Control(on_step))

    def evaluate(self, preset: Path) -> Evaluation:
        """Scores a preset on its cases."""
        opened = loading.open_conversation(str(preset)).preset
        evaluation = evaluate(self.load(), opened, required_cases(opened))
        if evaluation.cancelled:
            raise KeyboardInterrupt
        return evaluation


# Programs test many texts against one grammar.
_text_constraint = functools.lru_cache(maxsize=8)(loading.text_constraint)


def _engine(name: str | None) -> Engine | None:
    return loading.setting_value("engine", name, Engine) if name else None


def _conversation(grammar: GrammarLike | None) -> Conversation:
    if isinstance(grammar, Path):
        return loading.open_conversation(str(grammar))
    if grammar is None:
        return Conversation(Preset(constrained=False))
    return Conversation(Preset(grammar=_source(grammar)))


def _source(grammar: GrammarLike) -> Source:
    if isinstance(grammar, str):
        require_utf8(grammar, "grammar")
        return Source(grammar)
    if isinstance(grammar, Path):
        return _conversation(grammar).preset.grammar
    if not isinstance(grammar, Mapping | list | tuple | type):
        kinds = "GBNF text, a schema as a dict, a Pydantic class or a Path"
        raise LabError("Not a grammar", f"Give {kinds}, not {type(grammar).__name__}.")
    try:
        text = json.dumps(grammar, indent=2, ensure_ascii=False, allow_nan=False, default=_as_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise LabError("Not a schema", f"It cannot be written as JSON: {error}.") from error
    return Source(text, Dialect.JSON)


def _as_plain(value: object) -> object:
    """What stands in JSON for a value inside a schema, such as a tool's parameters as a class."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, type):
        return schema_of_class(value)
    raise TypeError(f"it holds a {type(value).__name__}")
