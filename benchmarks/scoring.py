"""Cases a second, greedy, from a loaded model with nothing cached until the last reply.
gbnf-lab also finds each reply's findings and scores it. llama-server gets the same tokens and
grammar, lists no candidates, and is shown at the best of 1, 4 and 16 slots, with one client for
each. The edit adds a label to the classifier, and limits the length of the extractor's strings.
"""

import contextlib
import json
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from unittest import mock

import llama_cpp

from benchmarks.peers import server_client, server_program
from benchmarks.table import Row, times
from gbnf_lab.constraints.dialects import Dialect, to_gbnf
from gbnf_lab.evaluate.inputs import request_for
from gbnf_lab.evaluate.run import evaluate
from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.loading import load_model
from gbnf_lab.models.local.model import default_threads
from gbnf_lab.models.protocol import Message, ModelOptions
from gbnf_lab.storage.cases import read_cases
from gbnf_lab.storage.presets import load_preset
from tests import oracle

TASKS = {"classifier": ("requests", 100), "extractor": ("ratings", 40)}
WORKED_EXAMPLES = 4
SLOTS = (16, 4, 1)
LOOP_SECONDS = 3  # The loop does one case after another, so a few give its speed.


def with_examples(preset, cases):
    turns = (
        (
            Message("user", request_for(preset, case).prompt),
            Message("assistant", case.expected_text),
        )
        for case in cases
    )
    return replace(preset, history=tuple(message for turn in turns for message in turn))


def edited(preset):
    source = preset.grammar
    if source.dialect is Dialect.GBNF:
        return replace(preset, grammar=replace(source, text=f'{source.text.rstrip()} | "other"\n'))
    schema = json.loads(source.text)
    for field in schema["properties"].values():
        field["maxLength"] = 80
    return replace(preset, grammar=replace(source, text=json.dumps(schema)))


def evaluated(preset, cases):
    """As `gbnf-lab eval` would, on a model that has just been loaded."""
    with contextlib.closing(load_model(ModelOptions(), lambda *_: None)) as model:
        return evaluate(Runner(model), preset, cases)


def server_seconds(path, bodies, slots, patience):
    """None if it takes longer than `patience`."""
    with ThreadPoolExecutor(slots) as clients, server_client(path, slots) as client:
        started = time.perf_counter()
        replies = [clients.submit(client.post, "/completion", json=body) for body in bodies]
        unfinished = wait(replies, patience).not_done
        seconds = time.perf_counter() - started
        clients.shutdown(wait=False, cancel_futures=True)
    if unfinished:
        return None
    for reply in replies:
        reply.result().raise_for_status()
    return seconds


def best_server(path, bodies):
    """The least seconds, and with how many slots."""
    best = None
    for slots in SLOTS:
        if seconds := server_seconds(path, bodies, slots, best and best[0]):
            best = seconds, slots
    return best


def loop_rate(llama, bodies):
    """With the shared start of the prompts in its cache already."""
    grammar = llama_cpp.LlamaGrammar.from_string(bodies[0]["grammar"], verbose=False)
    stamps = []
    for body in bodies:
        options = {"max_tokens": body["n_predict"], "temperature": 0, "repeat_penalty": 1}
        llama.create_completion(body["prompt"], grammar=grammar, **options)
        stamps.append(time.perf_counter())
        if stamps[-1] - stamps[0] > LOOP_SECONDS:
            break
    return (len(stamps) - 1) / (stamps[-1] - stamps[0])


def request_bodies(model, preset, cases):
    runner, grammar = Runner(model), to_gbnf(preset.grammar).gbnf
    settings = {"grammar": grammar, "temperature": 0, "n_predict": preset.sampling.max_tokens}
    return [{"prompt": list(runner.prompt(request_for(preset, c)).ids)} | settings for c in cases]


def task_rows(what, model, llama, preset, cases):
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, GBNF_LAB_HOME=home):
        first, again = evaluated(preset, cases), evaluated(edited(preset), cases)
    bodies, rate = request_bodies(model, preset, cases), len(cases) / first.seconds
    ours = f"{rate:.1f} a second"
    if server_program():
        seconds, slots = best_server(model.info.path, bodies)
        peer = f"llama-server, `-np {slots}`: {len(cases) / seconds:.1f}"
        yield Row(what, ours, peer, times(seconds / first.seconds), "2×")
    looped = loop_rate(llama, bodies)
    yield Row(what, ours, f"a llama-cpp-python loop: {looped:.1f}", times(rate / looped))
    changed = sum(a.text != b.text for a, b in zip(first.results, again.results, strict=True))
    yield Row(
        f"{what}, after an edit that changes {changed} of {len(cases)} replies",
        f"{again.seconds:.2f} s",
        f"its first run: {first.seconds:.2f} s",
        times(first.seconds / again.seconds),
        "10×",
    )


def measure(corpus):
    if not corpus or not (tasks := corpus.parent / "tasks").is_dir():
        return
    threads = default_threads()
    with contextlib.closing(load_model(ModelOptions(), lambda *_: None)) as model:
        llama = oracle.peer(model.info.path, n_ctx=2048, n_threads=threads, n_threads_batch=threads)
        for kind, (name, count) in TASKS.items():
            preset = load_preset(tasks / name / "preset.yaml")
            cases = (*read_cases(tasks / name / "test.jsonl"), *preset.all_cases())
            taught = with_examples(preset, cases[-WORKED_EXAMPLES:])
            yield from task_rows(kind, model, llama, preset, cases[:count])
            what = f"{kind} with {WORKED_EXAMPLES} worked examples"
            yield from task_rows(what, model, llama, taught, cases[:count])
