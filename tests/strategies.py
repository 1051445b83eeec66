"""Hypothesis strategies for GBNF source texts."""

from hypothesis import strategies as st

from gbnf_lab.grammar.llama.refusals import LoadCheck

ALPHABET = "ab é🐢"
NAMES = ("root", "x", "y")
TERMINALS = (
    '"a"', '"b"', '"ab"', '" "', '"é"', '"a🐢"', r'"\x61"', "[ab]", "[a-é]", "[ 🐢]", "[^a]",
    "[^bé]", ".", '""',
)  # fmt: skip
OPERATORS = ("",) * 8 + ("?", "*", "+", "{2}", "{0,2}", "{1,3}", "{2,}", "{0}")


def write_grammar(random, recursion=0.3):
    """A grammar with sound syntax, drawn from a `random.Random`. It may be left recursive."""
    names = NAMES[: random.randint(1, len(NAMES))]

    def item(depth):
        roll = random.random()
        if roll > 1 - recursion:
            text = random.choice(names)
        elif depth and roll > 0.8 - recursion:
            text = f"({choice(depth - 1)})"
        else:
            text = random.choice(TERMINALS)
        return text if text == '""' else text + random.choice(OPERATORS)

    def choice(depth):
        return " | ".join(
            " ".join(item(depth) for _ in range(random.choice((1, 2, 2, 3, 1, 0)))) or '""'
            for _ in range(random.choice((1, 2, 2, 3)))
        )

    return "".join(f"{name} ::= {choice(2)}\n" for name in names)


def is_safe(source):
    """Whether llama.cpp loads the grammar and never hangs on it."""
    load_check = LoadCheck(source, None)
    return not load_check.errors and not load_check.beginnings.cycles


def any_grammars():
    return st.randoms(use_true_random=True).map(write_grammar)


@st.composite
def grammars(draw):
    """Small grammars over `ALPHABET` that llama.cpp loads. Some never finish."""
    random = draw(st.randoms(use_true_random=True))
    while not is_safe(source := write_grammar(random, recursion=0.2)):
        pass
    return source


FRAGMENTS = (
    *'()|*+?{}[]<>"\\^-,.#!_\'/;:= \t\n\r', "\r\n", "::=", "\nx ::= ", "\nroot ::= ", "z", "x",
    "root", '""', "[]", "{0}", "{1,", "{45}", "{0,300}", "{2001}", "{1,2001}", "{3,2}", "<[5]>",
    "!<[1-3,9]>", "\\d", "\\-", "\\u00", "# note\n", "(*", "//", "\0", "\xa0", "é", "x?",
)  # fmt: skip


def mutate(source, random):
    """The source after a few slips of the hand."""
    for _ in range(random.choice((1, 1, 2, 4))):
        start = random.randint(0, len(source))
        if random.random() < 0.5:
            start = max(source.find(" ", start), 0)  # Between items, most fragments are valid.
        end = start + random.choice((0, 0, 0, 1, 3))
        source = source[:start] + random.choice(("", *FRAGMENTS)) + source[end:]
    return source


def mutated_grammars():
    randoms = st.randoms(use_true_random=True)
    return randoms.map(lambda random: mutate(write_grammar(random, recursion=0.15), random))
