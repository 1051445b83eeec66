"""The rows that a part measures, and their place on the page."""

import re
from typing import NamedTuple

END_OF_PARTS = "## Where it falls short"


class Row(NamedTuple):
    what: str
    ours: str
    peer: str
    ratio: str
    target: str = ""


def markdown(rows):
    lines = [Row("what", "gbnf-lab", "beside", "ratio", "target"), Row(*["---"] * 5), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def with_section(page, part, method, rows):
    """The page with this part's section replaced, or added after the other parts."""
    heading = f"## {part.replace('_', ' ').capitalize()}\n"
    section = f"{heading}\n{method}\n\n{markdown(rows)}\n"
    old = re.compile(rf"^{re.escape(heading)}.*?(?=^## )", re.MULTILINE | re.DOTALL)
    if old.search(page):
        return old.sub(lambda _: section, page, count=1)
    return page.replace(END_OF_PARTS, section + END_OF_PARTS, 1)


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2f}×"
