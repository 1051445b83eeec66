"""Cases: the inputs that a preset is scored on, with their right answers, and their files."""

import csv
import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import yaml

from gbnf_lab.convert.documents.paths import containers
from gbnf_lab.errors import LabError
from gbnf_lab.files import MEGABYTE, read_text
from gbnf_lab.storage.yaml_reader import JSON_WORDS, MAX_DEPTH, YamlFile, YamlSection
from gbnf_lab.text import inert, one_line, plural, quote, shorten

EXPECT = "expect"
MAX_CASE_FILE_BYTES = 64 * MEGABYTE
MAX_CASES = 100_000

_Members = dict[str, msgspec.Raw]
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Case:
    """Values for the prompt's placeholders. `expect` is JSON: a string, or any other value."""

    variables: tuple[tuple[str, str], ...]
    expect: str | None = None

    @property
    def label(self) -> str:
        """Its values on one line."""
        return one_line(" · ".join(value for _, value in self.variables))

    @property
    def expected(self) -> Any:
        """The right answer as a text or another JSON value, or None if it gives none."""
        return None if self.expect is None else json.loads(self.expect)

    @property
    def expected_text(self) -> str:
        return expected if isinstance(expected := self.expected, str) else self.expect or ""

    @property
    def written(self) -> dict[str, Any]:
        """The mapping that stands for it in a file."""
        return dict(self.variables) | ({} if self.expect is None else {EXPECT: self.expected})


def make_case(variables: Iterable[tuple[str, str]], expected: Any = None) -> Case:
    """A case, with its names in lower case. Raises ValueError, with a sentence."""
    values: dict[str, str] = {}
    for name, value in variables:
        if (name := _name(name)) in values:
            raise ValueError(f"{quote(shorten(name, 40))} is given twice")
        values[name] = value
    if any(len(path) >= MAX_DEPTH for path, _ in containers(expected)):
        raise ValueError(f"`expect` has more than {MAX_DEPTH} levels of nesting")
    expect = None if expected is None else json.dumps(expected, ensure_ascii=False)
    return Case(tuple(values.items()), expect)


def is_case_file(path: Path) -> bool:
    """Whether its name marks a file as cases, where it might be taken for a preset."""
    return re.split(r"[-_.]", path.stem.lower())[-1] == "cases"


def read_cases(path: Path) -> tuple[Case, ...]:
    title = f"Cannot read {path}"
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise LabError(title, f"A case file's name ends in one of {', '.join(_READERS)}.")
    if path.is_fifo() or path.is_char_device():  # Reading it might never end.
        raise LabError(title, "It is not an ordinary file.")
    found = reader(read_text(path, MAX_CASE_FILE_BYTES), path)
    if len(cases := tuple(itertools.islice(found, MAX_CASES + 1))) > MAX_CASES:
        raise LabError(title, f"It is over the limit of {MAX_CASES:,} cases.")
    if not cases:
        raise LabError(title, "It holds no cases.")
    return cases


def case_from_yaml(file: YamlFile, node: yaml.Node) -> Case:
    if not isinstance(node, yaml.MappingNode):
        raise file.error(node.start_mark, "write each case as `- {text: …, expect: …}`.")
    variables, expected = [], None
    for name, value in YamlSection(file, node, None).nodes.items():
        if _name(name) != EXPECT:
            variables.append((name, file.prose(value, inert(name))))
            continue
        expected = file.json(value, EXPECT, JSON_WORDS)
        # An answer such as 1.10 or True is a text, since as a value it would be spelled otherwise.
        if isinstance(value, yaml.ScalarNode) and value.value not in ("", json.dumps(expected)):
            expected = value.value
    try:
        return make_case(variables, expected)
    except ValueError as error:
        raise file.error(node.start_mark, f"{error}.") from error


def _read_yaml(text: str, path: Path) -> Iterator[Case]:
    file = YamlFile(path, text, holds_prose=True)
    top = file.compose()
    is_list = isinstance(top, yaml.SequenceNode)
    nodes = top.value if top and is_list else YamlSection(file, top, ["cases"]).items("cases")
    return (case_from_yaml(file, node) for node in nodes)


def _read_json(text: str, path: Path) -> Iterator[Case]:
    """One object on each line, or one array of them."""
    records: Iterable[tuple[str, str | msgspec.Raw]]
    if re.match(r"\s*\[", text):
        try:
            items = msgspec.json.decode(text, type=list[msgspec.Raw])
        except (ValueError, RecursionError) as error:
            raise LabError(str(path), f"not a JSON array of cases: {inert(str(error))}.") from error
        records = ((f"{path}, case {number}", item) for number, item in enumerate(items, 1))
    else:
        lines = enumerate(io.StringIO(text, newline=None), 1)
        records = ((f"{path}:{number}", line) for number, line in lines if not line.isspace())
    for where, record in records:
        try:
            yield _case_from_json(msgspec.json.decode(record, type=_Members))
        except (ValueError, RecursionError) as error:
            shape = 'A case is one JSON object on a line, such as {"text": "…", "expect": "…"}.'
            raise LabError(where, f"{inert(str(error))}. {shape}") from error


def _case_from_json(members: _Members) -> Case:
    variables, expected = [], None
    for name, raw in members.items():
        value = msgspec.json.decode(raw)
        if _name(name) == EXPECT:
            expected = value
        elif value is None or isinstance(value, str):
            variables.append((name, value or ""))
        else:
            variables.append((name, bytes(raw).decode()))  # As typed, so that 1.10 stays so.
    return make_case(variables, expected)


def _read_table(text: str, path: Path) -> Iterator[Case]:
    """CSV with a header row. Empty rows and unnamed empty columns are skipped."""
    csv.field_size_limit(MAX_CASE_FILE_BYTES)
    lines = io.StringIO(text, newline=None)
    heading = next((line for line in lines if _is_heading(line)), "")
    delimiter = max(_DELIMITERS, key=heading.count)
    lines.seek(0)
    padded = f"{delimiter} " in heading
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True)
    names: list[str] = []
    line = 1
    try:
        for row in rows:
            if not names and _is_heading(delimiter.join(row)):
                names = [_name(cell) for cell in row]
            elif names and "".join(row).strip():
                yield _case_from_row(names, row, delimiter)
            line = rows.line_num + 1
    except csv.Error as error:
        advice = "A cell in quotes must end with a quote, and double those inside it."
        raise LabError(f"{path}:{line}", f"not valid CSV: {inert(str(error))}. {advice}") from error
    except ValueError as error:
        raise LabError(f"{path}:{line}", f"{error}.") from error


def _is_heading(line: str) -> bool:
    """Whether the line can be the header. Excel may put `sep=;` above that."""
    return bool(line.strip(_DELIMITERS + ' "\n')) and not re.fullmatch(r"sep=.\n?", line)


def _case_from_row(names: list[str], row: list[str], delimiter: str) -> Case:
    if any(names[len(row) :]) or "".join(row[len(names) :]).strip():
        raise ValueError(
            f"this row has {plural(len(row), 'cell')}, but the first names "
            f"{plural(len(names), 'column')}: {quote(shorten(delimiter.join(names), 60))}. "
            f"The first row must be the header, and a text with {quote(delimiter)} in it needs "
            "quotes"
        )
    if names.count(EXPECT) > 1:
        raise ValueError("two columns are named `expect`")
    cells = [(name, cell) for name, cell in zip(names, row, strict=False) if name]
    expected = next((cell for name, cell in cells if name == EXPECT and cell.strip()), None)
    return make_case((cell for cell in cells if cell[0] != EXPECT), expected)


def _name(written: str) -> str:
    return written.strip().lower()


_READERS: dict[str, Callable[[str, Path], Iterator[Case]]] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _read_json),
    **dict.fromkeys((".csv", ".tsv"), _read_table),
    **dict.fromkeys((".yaml", ".yml"), _read_yaml),
}
