"""One mask and one accept at each token of a text, under other people's grammars and schemas.
A first visit is to a grammar that was just built, in a process that has seen the other grammars;
"alone" drops what those left behind. The rows beside llguidance count only the grammars that its
GBNF import reads alike, on both sides. Neither side's time includes building the grammar.
"""

import gc
import json
import random
import time
from collections import defaultdict
from types import SimpleNamespace

import llguidance
import numpy as np
from llguidance.gbnf_to_lark import gbnf_to_lark

from benchmarks.table import Row, times
from gbnf_lab.constraints.dialects import Dialect, Source, build, to_gbnf
from gbnf_lab.constraints.gbnf.index import index_of
from gbnf_lab.constraints.gbnf.masks.marks import MarkTable
from gbnf_lab.constraints.judge import judge
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.analysis.sample import samples
from gbnf_lab.models.local.native import load_vocabulary
from tests import oracle

VOCABULARIES = {"32k": "llama-spm", "128k": "llama-bpe", "262k": "gemma-4"}
SCHEMAS = 50
STEPS = 100
ORACLE_EVERY = 32  # llama.cpp's mask is too slow to time at every step.


def cases(corpus, seed):
    """GBNF and a text: a grammar's longest sample, or a schema's valid instance."""
    for file in sorted((corpus / "gbnf" if corpus else oracle.SAMPLES).glob("*.gbnf")):
        try:
            grammar = build(Source(file.read_text())).grammar
            yield grammar.source, max(samples(grammar, 5, seed), key=len)
        except LabError:
            continue
    lines = (corpus / "schemas.jsonl").read_text().splitlines() if corpus else []
    for entry in map(json.loads, random.Random(seed).sample(lines, min(SCHEMAS, len(lines)))):
        source = Source(json.dumps(entry["schema"]), Dialect.JSON)
        texts = [json.dumps(t["data"], ensure_ascii=False) for t in entry["tests"] if t["valid"]]
        if texts and judge(build(source), texts[0]).verdict == "match":
            yield to_gbnf(source).gbnf, texts[0]


def ours(constraint, tokens):
    cursor = constraint.start()
    for token in tokens:
        started = time.perf_counter()
        cursor.mask()
        cursor = cursor.advance(token)
        yield time.perf_counter() - started


def llama_sampler(grammar, path, tokens, offset):
    sampler = oracle.Oracle(grammar, path)
    for index, token in enumerate(tokens, offset):
        if index % ORACLE_EVERY == 0:
            started = time.perf_counter()
            sampler.mask()
            yield time.perf_counter() - started
        sampler.accept(token.id)


def guidance_tokenizer(vocabulary):
    class Tokens(SimpleNamespace):
        def __call__(self, text):  # Refusing bytes tells llguidance to pass text.
            return [token.id for token in vocabulary.split(text)]

    tokens = Tokens(
        tokens=vocabulary.pieces,
        eos_token_id=min(vocabulary.ends),
        bos_token_id=None,
        special_token_ids=sorted(vocabulary.controls),
    )
    return llguidance.LLTokenizer(llguidance.TokenizerWrapper(tokens))


def guidance(grammar, tokenizer, tokens):
    """Nothing for a grammar that its GBNF import cannot read, or reads otherwise."""
    try:
        matcher = llguidance.LLMatcher(tokenizer, gbnf_to_lark(grammar), log_level=0)
    except Exception:
        return []
    mask, seconds = np.zeros((tokenizer.vocab_size + 31) // 32, np.int32), []
    for token in tokens:
        started = time.perf_counter()
        matcher.unsafe_compute_mask_ptr(mask.ctypes.data, mask.nbytes)
        if not matcher.consume_token(token.id):
            return []
        seconds.append(time.perf_counter() - started)
    return seconds


def measure(corpus):
    # A new draw of schemas and samples each day keeps tuning from fitting one of them.
    found = list(cases(corpus, seed=int(time.strftime("%Y%m%d"))))
    for size, name in VOCABULARIES.items():
        seconds = timings(found, oracle.vocabulary_path(name))
        is_main = size == "128k"
        peer = "llama.cpp's sampler", seconds["llama"]
        yield row(f"first-visit mask, {size}", seconds["first"], *peer, "100×" if is_main else "")
        peer = "llguidance", seconds["guidance"]
        target = "1×, p99 under 2 ms" if is_main else ""
        yield row(f"first-visit mask, {size}", seconds["first shared"], *peer, target)
        if is_main:
            yield row("the same, each grammar alone", seconds["alone"], *peer)
        yield row(f"revisited mask, {size}", seconds["again"], *peer, "5×")


def timings(found, path):
    """The seconds of each step, for each contender. They take turns on each grammar."""
    vocabulary = load_vocabulary(path)
    index = index_of(vocabulary)
    tokenizer, seconds, shared = guidance_tokenizer(vocabulary), defaultdict(list), []
    gc.freeze()  # As the app does once a model has loaded.
    for grammar, text in found:
        gc.collect()  # The last grammar's garbage is not this one's cost.
        tokens = vocabulary.split(text)[:STEPS]
        seconds["llama"] += llama_sampler(grammar, path, tokens, len(seconds["first"]))
        theirs = guidance(grammar, tokenizer, tokens)
        constraint = build(Source(grammar), vocabulary)
        seconds["first"] += (fresh := list(ours(constraint, tokens)))
        if theirs:
            seconds["guidance"] += theirs
            seconds["first shared"] += fresh
            seconds["again"] += ours(constraint, tokens)
            shared.append((grammar, tokens))
    for grammar, tokens in shared:
        index.marks = MarkTable(index.marks.layout)
        gc.collect()
        seconds["alone"] += ours(build(Source(grammar), vocabulary), tokens)
    return seconds


def row(what, mine, peer, theirs, target=""):
    mean, other, slow = np.mean(mine) * 1e6, np.mean(theirs) * 1e6, np.percentile(mine, 99) * 1e6
    figures = f"{mean:,.0f} µs, p99 {slow:,.0f} µs"
    return Row(what, figures, f"{peer}: {other:,.0f} µs", times(other / mean), target)
