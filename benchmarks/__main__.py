"""Measures everything, and writes the table in docs/benchmarks.md."""

import argparse
import re
from pathlib import Path

from benchmarks import generation, masks, responsiveness
from benchmarks.table import markdown
from gbnf_lab import runtime

PARTS = {"generation": generation, "masks": masks, "responsiveness": responsiveness}
PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", nargs="?", type=Path, help="a folder with gbnf/ and schemas.jsonl")
parser.add_argument("--only", choices=PARTS, help="print one part, and leave the page alone")
options = parser.parse_args()

runtime.tune()
rows = []
for part in [PARTS[options.only]] if options.only else PARTS.values():
    for row in part.measure(options.corpus):
        print(*row, sep=" | ", flush=True)
        rows.append(row)
if not options.only:
    table = re.compile(r"^\| what \| gbnf-lab .*\n(?:\|.*\n)*", re.MULTILINE)
    PAGE.write_text(table.sub(lambda _: markdown(rows), PAGE.read_text()))
