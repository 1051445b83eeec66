"""Whole processes, from the start or the key to the bytes that paint it. The 10,000 tokens come
from made-up logits, while the real model decodes on both cores. The memory row has made-up logits
and the real vocabulary.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.loaded import EDITS, TOKENS, large_grammar
from benchmarks.table import Row
from benchmarks.terminal import COMMAND, Terminal
from tests.oracle import SAMPLES, vocabulary_path

ROUNDS = 7
KEYS = 300
F6, END = "\x1b[17~", "\x1b[F"
VOCABULARY = """
import sys, time, pathlib
from gbnf_lab.constraints.gbnf.index import index_of
from gbnf_lab.models.local import native
started = time.perf_counter()
handle = native.load_handle(pathlib.Path(sys.argv[1]), vocab_only=True)
loaded = time.perf_counter()
index_of(native.NativeVocabulary(handle))
print(loaded - started, time.perf_counter() - loaded)
"""


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def first_paint():
    started = time.perf_counter()
    with Terminal(COMMAND) as terminal:
        terminal.wait_for("Ada Lovelace as JSON")
        return time.perf_counter() - started


def output_of(*command):
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"GBNF_LAB_HOME": home}
        return subprocess.run(command, capture_output=True, check=True, text=True, env=env).stdout


def echo(terminal, keys, painted):
    terminal.send(keys)
    return timed(lambda: terminal.wait_for(painted))


def keys_while_streaming():
    with Terminal([sys.executable, "-m", "benchmarks.loaded", "streaming"]) as terminal:
        terminal.wait_for("Scripted")
        terminal.send(f"\x12{F6}{F6}{END}")
        terminal.wait_for(r"generating: 1\d,\d\d\d")
        seconds = []
        for index in range(KEYS):
            key = chr(0x4E00 + index)  # Never seen before, so its first sight is this key's paint.
            seconds.append(echo(terminal, key, key))
            terminal.idle(0.06)
            if index % 20 == 19:
                terminal.send("\x7f" * 20)
                terminal.idle(0.7)
        return np.percentile(seconds, (50, 99)) * 1e3


def diagnostics_after_a_key():
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "large.gbnf")).write_text(large_grammar(500)[3:])
        with Terminal([*COMMAND, file]) as terminal:
            terminal.wait_for("Q8_0  ")
            seconds = []
            for _ in range(ROUNDS):
                terminal.idle(0.8)
                seconds.append(echo(terminal, "x", "✗ 1 error"))
                terminal.idle(0.8)
                seconds.append(echo(terminal, "\x7f", "GBNF · ✓"))
            return statistics.median(seconds) * 1e3


def measure(_corpus):
    paint = statistics.median(first_paint() for _ in range(ROUNDS))
    yield Row("first paint", f"{paint:.2f} s", "", "", "0.6 s")
    check = (*COMMAND, "check", SAMPLES / "json.gbnf")
    whole = statistics.median(timed(lambda: output_of(*check)) for _ in range(ROUNDS))
    yield Row("`check` on a small file", f"{whole:.2f} s", "", "", "0.3 s")
    runs = [
        output_of(sys.executable, "-c", VOCABULARY, vocabulary_path("gemma-4")) for _ in range(3)
    ]
    theirs, ours = np.median([[float(part) for part in run.split()] for run in runs], axis=0)
    beside = f"llama.cpp's own load, before it: {theirs:.2f} s"
    yield Row("a 262k vocabulary ready for masks", f"{ours:.2f} s", beside, "", "1 s")
    yield Row(
        "key to fresh diagnostics, 500 rules",
        f"{diagnostics_after_a_key():.0f} ms",
        "",
        "",
        "100 ms",
    )
    median, slow = keys_while_streaming()
    what = f"key to paint while streaming, {TOKENS:,} tokens, 2,000 rules"
    yield Row(what, f"{median:.0f} ms, p99 {slow:.0f} ms", "", "", "p99 under 33 ms")
    halfway, end = output_of(sys.executable, "-m", "benchmarks.loaded", "memory").split()
    what = f"peak memory without weights, {TOKENS:,} tokens and {EDITS} edits at 128k"
    yield Row(what, f"{end} MB", f"after {EDITS // 2} edits: {halfway} MB", "", "bounded, 600 MB")
