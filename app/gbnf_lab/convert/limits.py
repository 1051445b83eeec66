"""The limits that keep a conversion short. Work is counted, not timed, so results repeat."""

MAX_DOCUMENT_LENGTH = 16_000_000  # A request may hold long prompts and images beside its schemas.
MAX_SCHEMA_LENGTH = 2_000_000
MAX_SUBSCHEMAS = 20_000
MAX_NEIGHBOURS = 200  # Files that one schema's references may lead to.
MAX_YAML_VALUES = 200_000
MAX_JSON_DEPTH = 128
MAX_NUMBER_DIGITS = 400
MAX_COMBINATOR_DEPTH = 48
MAX_KEYS = 3_000

MAX_CASES = 128  # What multiplying two lists of alternatives may grow to.
MAX_STATES = 2_500  # In one automaton.
# Past so many characters of excluded keys and strings, only the start of each is spelled out.
MAX_EXCLUDED_LENGTH = 12_000
EXCLUDED_STEM = 3

# A step is a few microseconds at most.
SCHEMA_STEPS = 450_000
STEPS_PER_CHARACTER = 1
AUTOMATON_STEPS = 350_000


class TooComplex(Exception):
    """One construct is too large to enforce. The caller leaves it out, with a warning."""


class OutOfWork(Exception):
    """A job, such as converting a schema or comparing two grammars, has used up its work."""


class Budget:
    """A number of steps of work, which raises `error` once they are spent."""

    def __init__(self, steps: int, error: type[Exception] = TooComplex) -> None:
        self.left = steps
        self._error = error

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise self._error
