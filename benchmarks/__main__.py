"""Measures each part, and writes its method and its table into docs/benchmarks.md.

A part is a module of this folder with a function `measure(corpus)` that yields rows.
"""

import argparse
import importlib
import inspect
import pkgutil
import time
from pathlib import Path

import benchmarks
from benchmarks.table import with_section
from gbnf_lab import runtime

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


def find_parts():
    names = (module.name for module in pkgutil.iter_modules(benchmarks.__path__))
    modules = {n: importlib.import_module(f"benchmarks.{n}") for n in names if n != "__main__"}
    return {name: module for name, module in modules.items() if hasattr(module, "measure")}


def main():
    parts = find_parts()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, help="see docs/benchmarks.md")
    parser.add_argument("--only", nargs="+", action="extend", choices=parts, help="these parts")
    parser.add_argument("--print", action="store_true", help="leave the page alone")
    options = parser.parse_args()
    runtime.suit_interpreter()
    for name in options.only or parts:
        started, rows = time.perf_counter(), []
        for row in parts[name].measure(options.corpus):
            print(*row, sep=" | ", flush=True)
            rows.append(row)
        print(f"{name} took {time.perf_counter() - started:.0f} s", flush=True)
        if rows and not options.print:
            method = inspect.getdoc(parts[name])
            PAGE.write_text(with_section(PAGE.read_text("utf-8"), name, method, rows), "utf-8")


main()
