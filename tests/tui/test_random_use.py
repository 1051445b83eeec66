"""Seeded random keys, clicks and resizes, while the model loads and generates."""

import os
import random
import time
from dataclasses import replace

import pytest
from textual import events

from gbnf_lab.generation.request import Sampling
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.presets import Example
from gbnf_lab.tui.actions.reactions import Reactions
from gbnf_lab.tui.commands import COMMANDS
from tests.driving import drive
from tests.scripted import ScriptedModel
from tests.sessions import preset

SEEDS = range(*map(int, os.environ.get("RANDOM_USE_SEEDS", "3").split()))
ACTIONS = 150
GRAMMAR = 'root ::= item ("," item)*\nitem ::= [a-z🐢 \\n]+ | "[" root "]"\n'
COMMAND_NAMES = [name for name in COMMANDS if name not in ("quit", "editor")]
KEYS = [COMMANDS[name].key.split(",")[0] for name in COMMAND_NAMES if COMMANDS[name].key]
KEYS += ["enter", "escape", "tab", "down", "right"] * 5
KEYS += ["shift+tab", "backspace", "ctrl+z", "pagedown", *'x"(|1']
SIZES = [(20, 5), (40, 12), (80, 24), (99, 30), (120, 36), (160, 48)]


def slow_load(*_):
    time.sleep(0.3)
    return ScriptedModel("ab,🐢[x]Sure\n" * 20, delay=0.003)


def spying(read, seen):
    return lambda self, title, content: (
        seen.append((title, content.plain)) or read(self, title, content)
    )


async def act(driver, draw):
    kind, (width, height) = draw.random(), driver.app.size
    if kind < 0.06:
        await driver.pilot.resize_terminal(*draw.choice(SIZES))
    elif kind < 0.2:
        # Not the bottom line, where a click can mean quit.
        await driver.pilot.click(offset=(draw.randrange(width), draw.randrange(height - 1)))
    elif kind < 0.35 and driver.app.screen is driver.lab:
        driver.lab.action_command(draw.choice(COMMAND_NAMES))
    else:
        key = draw.choice(KEYS)
        driver.app.post_message(events.Key(key, key if len(key) == 1 else None))
    await driver.pilot.pause(draw.choice((0, 0, 0.02)))


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_crash_no_hang_and_no_lost_edit(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("VISUAL", "EDITOR"):
        monkeypatch.delenv(name, raising=False)
    draw = random.Random(seed)
    start = preset(GRAMMAR, examples=(Example("a,[b]"),), sampling=Sampling(max_tokens=120))
    if seed % 2:
        cases = tuple(Case((("text", text),), '"ab"') for text in "xyz")
        start = replace(start, prompt="Say {{text}}", cases=cases)
    async with drive(start, loader=slow_load) as driver:
        errors = []
        monkeypatch.setattr(driver.app, "exit", lambda: None)  # The palette can quit too.
        monkeypatch.setattr(Reactions, "read", spying(Reactions.read, errors))
        for _ in range(ACTIONS):
            await act(driver, draw)
            assert driver.app.is_running
        await driver.settle()
        while driver.app.screen is not driver.lab:
            await driver.press("escape")
        await driver.pilot.resize_terminal(120, 36)
        driver.lab.go_to(0)
        await driver.type("Z")
        assert "Z" in driver.panes.grammar.source == driver.state.preset.grammar.text
        assert driver.panes.prompt.source == driver.state.preset.prompt
        assert [text for title, text in errors if title == "Internal error"] == []
