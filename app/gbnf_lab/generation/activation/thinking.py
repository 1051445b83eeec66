"""How reasoning models mark their thinking."""

from typing import NamedTuple


class Block(NamedTuple):
    opener: str
    closer: str


BLOCKS = (
    Block("<think>", "</think>"),
    Block("[THINK]", "[/THINK]"),
    Block("<seed:think>", "</seed:think>"),
    Block("<|START_THINKING|>", "<|END_THINKING|>"),
    Block("<|channel>", "<channel|>"),
    Block("<|channel|>", "<|channel|>final<|message|>"),
)


def open_block(prompt: str) -> Block | None:
    """The block that the prompt's last words open."""
    return next((block for block in BLOCKS if prompt.rstrip().endswith(block.opener)), None)


def block_opened_by(text: str) -> Block | None:
    return next((block for block in BLOCKS if text.lstrip().startswith(block.opener)), None)
