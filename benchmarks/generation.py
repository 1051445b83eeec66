"""Tokens a second with full inspection, greedy, from the first token to the last of up to 128.
Contenders take turns, and a ratio is the median of the rounds' own ratios, so it can differ from
that of the median speeds. `run` and the TUI are fresh processes, the TUI on a pseudo-terminal.
"A core to spare" gives both sides half the cores. "Long keys" is a schema with five of them.
"""

import contextlib
import functools
import json
import statistics
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import llama_cpp

from benchmarks.peers import server_client, server_program
from benchmarks.table import Row, times
from benchmarks.terminal import COMMAND, Terminal
from gbnf_lab.constraints.dialects import Dialect, Source, read_source, to_gbnf
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Request, Sampling
from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.loading import load_model
from gbnf_lab.models.local.model import CORES
from gbnf_lab.models.protocol import ModelOptions
from tests import oracle

ROUNDS = 5
SIDE_ROUNDS = 3  # For rows that are not close to a target.
TOKENS = 128
KEYS = (
    "customer_preferred_contact_language",
    "shipping_destination_country_of_residence",
    "estimated_number_of_days_until_delivery",
    "requires_signature_confirmation_on_arrival",
    "internal_warehouse_handling_priority_level",
)
KINDS = ({"enum": ["en", "fr"]}, {"enum": ["France", "Japan"]}, {"type": "integer"})
KINDS += ({"type": "boolean"}, {"enum": ["low", "high"]})
SCHEMA = {"type": "object", "properties": dict(zip(KEYS, KINDS, strict=True)), "required": KEYS}
NAMES = {
    "run": "`run`",
    "tui": "the TUI",
    "draft": "`run --draft`",
    "free": "llama-cpp-python, no grammar",
    "grammar": "llama-cpp-python `grammar=`",
    "server": "llama-server, `n_probs: 10`",
}
KYOTO = "Describe the city of Kyoto as JSON."
ORDER = "Describe an order from France as JSON"


def rate(stamps):
    return (len(stamps) - 1) / (stamps[-1] - stamps[0])


def greedy(source, prompt):
    return Request(source, prompt, sampling=Sampling(temperature=0, max_tokens=TOKENS))


class Contenders:
    """Each way to answer one prompt under one grammar. A method runs once, and gives its speed."""

    def __init__(self, model, llama, source, prompt, file):
        self._llama, self._source, self._request = llama, source, greedy(source, prompt)
        self._model = model
        self._tokens = list(Runner(model).prompt(self._request).ids)
        self._count = TOKENS
        file.write_text(source.text)
        self._options = ["-g", file, "-p", prompt, "--temperature", "0"]
        self._options += ["--max-tokens", str(TOKENS), "--threads", str(llama.n_threads)]

    def run(self, *more):
        command = [*COMMAND, "run", *self._options, *more, "--json"]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        self._count = len(report["steps"])
        return report["tokens_per_second"]

    def draft(self):
        return self.run("--draft")

    def tui(self):
        with Terminal([*COMMAND, *self._options]) as terminal:
            terminal.wait_for("Q8_0  ")
            terminal.idle(1)
            terminal.send("\x12")
            return float(terminal.wait_for(r"  (\d+) tok/s")[1])

    def free(self, grammar=None):
        """For as many tokens as our reply had."""
        self._llama.reset()
        tokens = self._llama.generate(self._tokens, temp=0, repeat_penalty=1, grammar=grammar)
        return rate([time.perf_counter() for _ in zip(range(self._count), tokens, strict=False)])

    def grammar(self):
        gbnf = to_gbnf(self._source).gbnf
        return self.free(llama_cpp.LlamaGrammar.from_string(gbnf, verbose=False))

    def server(self):
        body = {"prompt": self._tokens, "grammar": to_gbnf(self._source).gbnf, "n_probs": 10}
        body |= {"n_predict": TOKENS, "temperature": 0, "stream": True}
        with (
            server_client(self._model.info.path) as client,
            client.stream("POST", "/completion", json=body) as reply,
        ):
            return rate([time.perf_counter() for line in reply.iter_lines() if line][:-1])


def race(model, llama, what, source, prompt, pairs, rounds=SIDE_ROUNDS):
    """A row for each pair of contenders with its target."""
    speeds = {name: [] for ours, theirs, _ in pairs for name in (ours, theirs)}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"grammar.{source.dialect}")
        contenders = Contenders(model, llama, source, prompt, file)
        for _ in range(rounds):
            for name, found in speeds.items():
                found.append(getattr(contenders, name)())
    for ours, theirs, target in pairs:
        ratio = statistics.median(a / b for a, b in zip(speeds[ours], speeds[theirs], strict=True))
        yield Row(
            f"{what}, through {NAMES[ours]}",
            f"{statistics.median(speeds[ours]):.0f} tok/s",
            f"{NAMES[theirs]}: {statistics.median(speeds[theirs]):.0f}",
            times(ratio),
            target,
        )


def replay(model, source):
    request = greedy(source, KYOTO)
    edited = replace(source, text=source.text.replace("{0,20}", "{0,19}"))
    fresh, again = [], []
    for _ in range(SIDE_ROUNDS):
        runner, replies = Runner(model), []
        for seconds, grammar in ((fresh, source), (again, edited)):
            started = time.perf_counter()
            replies.append(generate(runner, replace(request, grammar=grammar)).text)
            seconds.append(time.perf_counter() - started)
        assert replies[0] == replies[1]
    fresh, again = statistics.median(fresh), statistics.median(again)
    return Row(
        f"result after an edit that keeps a {TOKENS}-token reply",
        f"{again * 1e3:.0f} ms",
        f"a fresh run: {fresh * 1e3:,.0f} ms",
        times(fresh / again),
        "25×",
    )


def measure(_corpus):
    sample = read_source(oracle.SAMPLES / "json.gbnf")
    schema = Source(json.dumps(SCHEMA), Dialect.JSON)
    with contextlib.closing(load_model(ModelOptions(), lambda *_: None)) as model:
        spare, busy = (
            functools.partial(
                race,
                model,
                oracle.peer(model.info.path, n_ctx=4096, n_threads=n, n_threads_batch=n),
            )
            for n in (max(CORES // 2, 1), CORES)
        )
        pairs = [(ours, "free", "0.98×") for ours in ("run", "tui")]
        yield from spare("`json.gbnf`, a core to spare", sample, KYOTO, pairs, ROUNDS)
        pairs = [(ours, "free", "0.95×") for ours in ("run", "tui")]
        pairs += [(ours, "grammar", "2×") for ours in ("run", "tui")]
        yield from busy("`json.gbnf`", sample, KYOTO, pairs, ROUNDS)
        pairs = [("run", "free", "0.95×"), ("run", "grammar", ""), ("draft", "grammar", "2×")]
        pairs += [("run", "server", "")] if server_program() else []
        yield from busy("long keys", schema, f"{ORDER}.", pairs)
        named, pairs = f"{ORDER}: {', '.join(KEYS)}.", [("draft", "grammar", "2×")]
        yield from busy("long keys, named in the prompt", schema, named, pairs)
        for dialect in (Dialect.LARK, Dialect.KBNF):
            source = read_source(Path(__file__).with_name(f"object.{dialect}"))
            yield from busy(f"an object in {dialect.label}", source, KYOTO, [("run", "free", "")])
        yield replay(model, sample)
