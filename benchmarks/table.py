from typing import NamedTuple


class Row(NamedTuple):
    what: str
    ours: str
    peer: str
    ratio: str
    target: str = ""


def markdown(rows):
    lines = [Row("what", "gbnf-lab", "beside", "ratio", "target"), Row(*["---"] * 5), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2f}×"
