"""Reading and writing the operators of repeats."""

from gbnf_lab.grammar.syntax.lexicon import COUNT, read_number

OPERATORS: dict[str, tuple[int, int | None]] = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def read_counts(operator: str) -> tuple[int, int | None]:
    """The minimum and maximum of a repeat operator, as written."""
    if operator in OPERATORS or not (found := COUNT.fullmatch(operator)):
        return OPERATORS[operator]
    low, comma, high = found.groups()
    return read_number(low), None if comma and not high else read_number(high or low)


def write_counts(minimum: int, maximum: int | None) -> str:
    for operator, counts in OPERATORS.items():
        if counts == (minimum, maximum):
            return operator
    if minimum == maximum:
        return "" if minimum == 1 else f"{{{minimum}}}"
    return f"{{{minimum},{'' if maximum is None else maximum}}}"
