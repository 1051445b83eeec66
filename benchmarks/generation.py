"""Tokens a second, from the first token to the last, with every contender taking turns."""

import contextlib
import json
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import llama_cpp

from benchmarks.peers import server_client, server_program
from benchmarks.table import Row, times
from benchmarks.terminal import COMMAND, Terminal
from gbnf_lab.constraints.dialects import Dialect, Source, to_gbnf
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Request, Sampling
from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.loading import load_model
from gbnf_lab.models.local.model import default_threads
from gbnf_lab.models.protocol import ModelOptions
from tests import oracle

ROUNDS = 7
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
PEERS = {
    "free": "llama-cpp-python, no grammar",
    "grammar": "llama-cpp-python `grammar=`",
    "server": "llama-server, `n_probs: 10`",
}
KYOTO = "Describe the city of Kyoto as JSON."


def rate(stamps):
    return (len(stamps) - 1) / (stamps[-1] - stamps[0])


def peer(llama, tokens, grammar, count):
    parsed = grammar and llama_cpp.LlamaGrammar.from_string(grammar, verbose=False)
    stamps = []
    llama.reset()
    for _ in llama.generate(tokens, temp=0, repeat_penalty=1, grammar=parsed):
        stamps.append(time.perf_counter())
        if len(stamps) == count:
            return rate(stamps)
    raise AssertionError("generate() never ends by itself")


def served(client, tokens, grammar):
    body = {"prompt": tokens, "grammar": grammar, "n_predict": TOKENS, "temperature": 0}
    with client.stream("POST", "/completion", json=body | {"n_probs": 10, "stream": True}) as reply:
        return rate([time.perf_counter() for line in reply.iter_lines() if line][:-1])


def through_run(options):
    done = subprocess.run([*COMMAND, "run", *options, "--json"], capture_output=True, check=False)
    return json.loads(done.stdout)["tokens_per_second"]


def through_tui(options):
    with Terminal([*COMMAND, *options]) as terminal:
        terminal.wait_for("Q8_0  ")
        terminal.idle(1)
        terminal.send("\x12")
        return float(terminal.wait_for(r"   (\d+) tok/s")[1])


def race(model, llama, server, source, prompt):
    """Each contender's speed in each round."""
    request = Request(source, prompt, sampling=Sampling(temperature=0, max_tokens=TOKENS))
    tokens = [token.id for token in Runner(model).prompt(request).tokens]
    grammar, count = to_gbnf(source).gbnf, len(generate(Runner(model), request).steps)
    speeds = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "grammar.gbnf")).write_text(grammar)
        options = ["-g", file, "-p", prompt, "--temperature", "0", "--max-tokens", str(TOKENS)]
        for _ in range(ROUNDS):
            speeds["run"].append(through_run(options))
            speeds["free"].append(peer(llama, tokens, None, count))
            speeds["tui"].append(through_tui(options))
            speeds["grammar"].append(peer(llama, tokens, grammar, count))
            speeds["draft"].append(through_run([*options, "--draft"]))
            if server:
                speeds["server"].append(served(server, tokens, grammar))
    return speeds


def other_engines(llama, model, prompt):
    tokens = [token.id for token in Runner(model).prompt(Request(None, prompt)).tokens]
    for label in ("Lark", "KBNF"):
        file = Path(__file__).with_name(f"object.{label.lower()}")
        options = ["-g", file, "-p", prompt, "--temperature", "0", "--max-tokens", str(TOKENS)]
        rounds = [(through_run(options), peer(llama, tokens, None, TOKENS)) for _ in range(ROUNDS)]
        yield compared(f"a JSON object in {label}, through `run`", PEERS["free"], rounds)


def compared(what, name, rounds, target=""):
    """Each round is our speed and the peer's."""
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    ratio = statistics.median(a / b for a, b in rounds)
    return Row(what, f"{ours:.0f} tok/s", f"{name}: {theirs:.0f}", times(ratio), target)


def replay(model, source, prompt):
    request = Request(source, prompt, sampling=Sampling(temperature=0, max_tokens=TOKENS))
    edited = replace(source, text=source.text.replace("{0,20}", "{0,19}"))
    fresh, again = [], []
    for _ in range(ROUNDS):
        runner, replies = Runner(model), []
        for seconds, grammar in ((fresh, source), (again, edited)):
            started = time.perf_counter()
            replies.append(generate(runner, replace(request, grammar=grammar)).text)
            seconds.append(time.perf_counter() - started)
        assert replies[0] == replies[1]
    fresh, again = statistics.median(fresh), statistics.median(again)
    what = f"result after an edit that keeps a {TOKENS}-token reply"
    return Row(
        what,
        f"{again * 1e3:.0f} ms",
        f"a fresh run: {fresh * 1e3:,.0f} ms",
        times(fresh / again),
        "25×",
    )


def measure(_corpus):
    model = load_model(ModelOptions(), lambda *_: None)
    threads, path = default_threads(), str(model.info.path)
    llama = oracle.peer(path, n_ctx=4096, n_threads=threads, n_threads_batch=threads)
    sample = Source((oracle.SAMPLES / "json.gbnf").read_text())
    schema = Source(json.dumps(SCHEMA), Dialect.JSON)
    names = {"run": "`run`", "tui": "the TUI", "draft": "`run --draft`"}
    with server_client(path) if server_program() else contextlib.nullcontext() as server:
        speeds = {
            "`json.gbnf`": race(model, llama, server, sample, KYOTO),
            "long keys": race(
                model, llama, server, schema, "Describe an order from France as JSON."
            ),
            "long keys, named in the prompt": race(
                model,
                llama,
                None,
                schema,
                f"Describe an order from France as JSON: {', '.join(KEYS)}.",
            ),
        }
    for case, ours, theirs, target in (
        ("`json.gbnf`", "run", "free", "0.95×"),
        ("`json.gbnf`", "tui", "free", "0.95×"),
        ("`json.gbnf`", "run", "grammar", "1.7×"),
        ("`json.gbnf`", "tui", "grammar", "1.7×"),
        ("`json.gbnf`", "run", "server", ""),
        ("long keys", "run", "free", "0.95×"),
        ("long keys", "tui", "free", "0.95×"),
        ("long keys", "run", "grammar", ""),
        ("long keys", "run", "server", ""),
        ("long keys", "draft", "grammar", "2×"),
        ("long keys, named in the prompt", "draft", "grammar", "2×"),
    ):
        if other := speeds[case][theirs]:
            rounds = list(zip(speeds[case][ours], other, strict=True))
            yield compared(f"{case}, through {names[ours]}", PEERS[theirs], rounds, target)
    yield from other_engines(llama, model, KYOTO)
    yield replay(model, sample, KYOTO)
