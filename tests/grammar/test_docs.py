import re
from pathlib import Path

import pytest

import gbnf_lab.grammar
from gbnf_lab.grammar.limits import MAX_GRAMMAR_BYTES
from gbnf_lab.grammar.lint import lint
from tests.grammar.helpers import Vocabulary

PAGE = (Path(__file__).parents[2] / "docs" / "diagnostics.md").read_text(encoding="utf-8")
ROWS = {row[1]: row for row in re.finditer(r"^\| `([a-z-]+)` \| `(.+?)` \|", PAGE, re.MULTILINE)}
STAND_INS = {
    "⏎": "\n",
    "\\|": "|",
    "‹2 MiB of spaces›": " " * MAX_GRAMMAR_BYTES,
    "‹30 rules, each beginning with the next in two ways›": "r0\n"
    + "".join(f'r{n} ::= r{n + 1} "a" | r{n + 1}\n' for n in range(30))
    + 'r30 ::= "x"',
}


@pytest.mark.parametrize("code", ROWS)
def test_example_gives_its_code_at_its_severity(code):
    example = re.sub(r"‹U\+(\w+)›", lambda found: chr(int(found[1], 16)), ROWS[code][2])
    for shown, meant in STAND_INS.items():
        example = example.replace(shown, meant)
    is_error = ROWS[code].start() < PAGE.index("## Warnings")
    found = {(each.code, each.severity == "error") for each in lint(example, Vocabulary())}
    assert found == {(code, is_error)}


def test_no_code_is_missing():
    package = Path(gbnf_lab.grammar.__file__).parent
    sources = "".join(path.read_text(encoding="utf-8") for path in package.rglob("*.py"))
    # Codes are the only strings of hyphenated lower-case words in the package.
    written = set(re.findall(r'"([a-z]{3,}(?:-a)?(?:-[a-z]{2,})+)"', sources))
    assert written == set(ROWS)
