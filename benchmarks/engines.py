"""Holds `check` and `port` against the four real engines, on a corpus of schemas and tool lists.

Usage: python -m benchmarks.engines [--schemas FILE.jsonl] [--tools FOLDER] [--verbose]

A line of the file is {"name", "schema", "tests": [{"valid", "data"}]}, and the folder has JSON
tool lists. The engines' programs are found as the tests find them. It takes about ten minutes.
"""

import argparse
import json
import random
import time
from collections import Counter
from itertools import islice
from pathlib import Path

from gbnf_lab.constraints.dialects import Dialect, Source, schemas_of
from gbnf_lab.convert.documents.paths import value_at
from gbnf_lab.convert.schema.validate import violations
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.analysis.sample import samples
from gbnf_lab.grammar.diagnostics import Severity
from gbnf_lab.grammar.load import load
from gbnf_lab.production.engine_report import diagnose_for
from gbnf_lab.production.engines.judging import FaultFinder
from gbnf_lab.production.engines.quirks import Effect, Quirk
from gbnf_lab.production.port.document import port
from tests import oracle
from tests.real_engines import as_tools, real_engines

WARNINGS_TRIED = 100  # For each engine, of those that say "not enforced".
SAMPLES = 150


class Tally(Counter):
    def __init__(self, verbose):
        super().__init__()
        self._verbose = verbose

    def note(self, what, happened=True, where=None):
        """Counts an event. One with a place is a shortfall, which --verbose prints."""
        self[what] += bool(happened)
        if happened and where and self._verbose:
            print(f"{what}: {where}", flush=True)


def source_of(value):
    return Source(json.dumps(value), Dialect.JSON)


def admits(grammar, data):
    spellings = (json.dumps(data, ensure_ascii=False, separators=(",", gap)) for gap in (":", ": "))
    return any(oracle.accepts(grammar, text) for text in spellings)


def judge_schema(case, name, engine, tally):
    where = f"{case['name']} on {name}"
    answer, found = (
        engine.schema(case["schema"]),
        diagnose_for(source_of(case["schema"]), None, name),
    )
    warned = any(one.severity is Severity.ERROR for one in found)
    tally.note("pairs of a schema and an engine")
    tally.note("the engine fails", answer.failure)
    tally.note("the engine fails, with no error from check", answer.failure and not warned, where)
    tally.note(
        "check gives an error, and the engine takes it", warned and not answer.failure, where
    )
    if answer.failure or not answer.grammar:
        tally.note("the engine's grammar could not be read", not answer.failure, where)
        return
    invalid = (test["data"] for test in case["tests"] if not test["valid"])
    if any(admits(answer.grammar, data) for data in invalid):
        tally.note("the engine admits an invalid instance")
        warned = any(one.code == "not-enforced" and one.engines for one in found)
        tally.note("the engine admits an invalid instance, with no warning", not warned, where)


def judge_port(case, engines, tally):
    ported = port(source_of(case["schema"]))
    tally.note("schemas that port changes", ported.value != case["schema"])
    tally.note("schemas that port loosens", ported.loosenings)
    for test in case["tests"]:
        text = json.dumps(test["data"])
        before, after = (violations(json.dumps(s), text) for s in (case["schema"], ported.value))
        tally.note("valid instances", test["valid"])
        tally.note("port loses a valid instance", after and not before, case["name"])
        is_silent = before and not after and not ported.loosenings
        tally.note(
            "port admits an invalid instance, and lists no loosening", is_silent, case["name"]
        )
    for name, engine in engines.items():
        answer = engine.schema(ported.value, with_grammar=False)
        tally.note("an engine fails after port", answer.failure, f"{case['name']} on {name}")


def judge_warnings(cases, name, engine, tally):
    """Looks for a witness to some warnings: an invalid value that the engine's grammar writes."""
    claims = [
        (case, fault)
        for case in cases
        if not engine.schema(case["schema"], with_grammar=False).failure
        for fault in FaultFinder([name]).faults(case["schema"])
        if fault.effect is Effect.IGNORES
    ]
    for case, fault in random.Random(0).sample(claims, min(len(claims), WARNINGS_TRIED)):
        tally.note("warnings of not-enforced that were tried")
        where = f"{case['name']} on {name}: {fault.quirk.name} at {fault.path}"
        tally.note("those with no witness", not has_witness(case["schema"], fault, engine), where)


def has_witness(root, fault, engine):
    """Asks the engine for the fault's subschema alone."""
    tables = {key: root[key] for key in ("$schema", "$defs", "definitions") if key in root}
    node, keyword = value_at(root, fault.node), fault.steps[0]
    schema = tables | node
    # These stand for the keywords that they cause to be skipped.
    is_cause = keyword in ("type", "$ref", "anyOf", "oneOf", "allOf")
    rest = {key: value for key, value in schema.items() if key != keyword and not is_cause}
    sent = schema
    if fault.quirk is Quirk.HIDDEN_REFERENCE:
        sent = tables | {"$ref": "#/hidden", "hidden": {"anyOf": [node]}}
    try:
        for text in texts_of(engine.schema(sent).grammar or "", node.get("maxLength")):
            broken = set(violations(json.dumps(schema), text))
            if keyword == "pattern" and broken:
                return True
            if broken - set(violations(json.dumps({"minProperties": 0} | rest), text)):
                return True
    except LabError:
        pass
    return False


def texts_of(grammar, length):
    """Random texts. As those are short, some strings are also stretched by the length."""
    texts = samples(load(grammar), SAMPLES, seed=0)
    yield from texts
    if length:
        stretched = (f'{text.rstrip()[:-1]}{"a" * length}"' for text in texts if text[0] == '"')
        yield from (text for text in islice(stretched, 10) if oracle.accepts(grammar, text))


def as_functions(tools):
    return as_tools([tool.schema for tool in tools], [tool.tool for tool in tools])


def judge_tools(path, engines, tally):
    source = Source(path.read_text("utf-8"), Dialect.JSON)
    tools, ported = schemas_of(source).schemas, schemas_of(source_of(port(source).value)).schemas
    for name, engine in engines.items():
        started = time.perf_counter()
        found = diagnose_for(Source(f"{source.text}\n{' ' * len(name)}", Dialect.JSON), None, name)
        milliseconds = round(1000 * (time.perf_counter() - started))
        tally["slowest check of a list, in ms"] = max(
            tally["slowest check of a list, in ms"], milliseconds
        )
        named = {one.tool for one in found if one.severity is Severity.ERROR}
        broken = {tool.tool for tool in tools if engine.tools(as_functions([tool])).failure}
        where = f"{path.name} on {name}"
        tally["pairs of a tool and an engine"] += len(tools)
        tally["tools that break the engine"] += len(broken)
        tally.note(
            "lists where check names other tools", named != broken, f"{where}: {named ^ broken}"
        )
        answer = engine.tools(as_functions(ported))
        tally.note("lists that fail after port", answer.failure, where)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schemas", type=Path)
    parser.add_argument("--tools", type=Path)
    parser.add_argument("--verbose", action="store_true", help="name each shortfall")
    options = parser.parse_args()
    tally = Tally(options.verbose)
    lines = options.schemas.read_text("utf-8").splitlines() if options.schemas else []
    cases = list(map(json.loads, lines))
    with real_engines() as engines:
        for path in sorted(options.tools.glob("*.json")) if options.tools else ():
            judge_tools(path, engines, tally)
        for case in cases:
            for name, engine in engines.items():
                judge_schema(case, name, engine, tally)
            judge_port(case, engines, tally)
        for name, engine in engines.items():
            judge_warnings(cases, name, engine, tally)
    for what, count in tally.items():
        print(f"{count:>7,}  {what}")


if __name__ == "__main__":
    main()
