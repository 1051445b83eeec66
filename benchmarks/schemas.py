"""Converts a corpus of schemas, and has llama.cpp judge each one's instances.

Usage: python -m benchmarks.schemas SCHEMAS.jsonl [--verbose]

A line of the corpus is {"name", "schema", "tests": [{"valid", "data"}]}.
"""

import argparse
import json
import statistics
import time
from pathlib import Path
from typing import Any

from gbnf_lab.convert.result import Conversion, SchemaOptions
from gbnf_lab.convert.schema.convert import convert_schema
from gbnf_lab.convert.schema.validate import violations
from gbnf_lab.grammar.diagnostics import GrammarError, Severity
from tests import oracle

SILENT = "accepts an invalid instance without a warning"


def faults(case: dict[str, Any], conversion: Conversion) -> list[str]:
    if not oracle.loads(conversion.gbnf):
        return ["llama.cpp refuses the grammar"]
    found = []
    for test in case["tests"]:
        text = json.dumps(test["data"], ensure_ascii=False)
        if oracle.accepts(conversion.gbnf, text) == test["valid"]:
            continue
        if test["valid"]:
            found.append("refuses a valid instance")
        elif was_warned_of(case["schema"], text, conversion):
            found.append("accepts an invalid instance, with a warning")
        else:
            found.append(SILENT)
    return found


def was_warned_of(schema: Any, text: str, conversion: Conversion) -> bool:
    """Whether a warning names a keyword that the instance fails."""
    warnings = [d.message for d in conversion.diagnostics if d.severity is Severity.WARNING]
    keywords = {warning.split('"')[1] for warning in warnings if '"' in warning}
    # A failure that our own validator cannot see can only be of a format that it does not know.
    failures = violations(json.dumps(schema), text) or ['"format"']
    return any(f'"{keyword}"' in failure for keyword in keywords for failure in failures)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure JSON Schema conversion on a corpus.")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--verbose", action="store_true", help="name each schema that fails")
    arguments = parser.parse_args()
    with arguments.corpus.open(encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines if line.strip()]
    passed = silent = 0
    milliseconds = []
    for case in cases:
        source = json.dumps(case["schema"])
        started = time.perf_counter()
        try:
            conversion = convert_schema(source, SchemaOptions(open_objects=True))
        except GrammarError as error:
            found = [error.message]
        else:
            milliseconds.append((time.perf_counter() - started) * 1000)
            found = faults(case, conversion)
        passed += not found
        silent += found.count(SILENT)
        if found and arguments.verbose:
            print(f"{case['name']}: {'; '.join(dict.fromkeys(found))}")
    milliseconds.sort()
    print(f"passed: {passed} of {len(cases)}")
    print(f"invalid instances accepted without a warning: {silent}")
    print(
        f"conversion: median {statistics.median(milliseconds):.1f} ms,"
        f" p99 {milliseconds[len(milliseconds) * 99 // 100]:.1f} ms, max {milliseconds[-1]:.1f} ms"
    )


if __name__ == "__main__":
    main()
