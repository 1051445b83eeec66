"""Cases: the inputs that a preset is scored on, with their right answers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    """Values for the prompt's placeholders. `expect` is JSON: a string, or any other value."""

    variables: tuple[tuple[str, str], ...]
    expect: str | None = None
