"""Tokens a second of a greedy llama-cpp-python chat, under llama.cpp's JSON grammar.
Each round makes a new processor. The two sides take turns, and must write the same text.
"""

import statistics
import time

import llama_cpp

import gbnf_lab
from benchmarks.generation import KYOTO, ROUNDS, TOKENS, rate
from benchmarks.table import Row, times
from gbnf_lab.models.catalogue.default import DEFAULT, ensure_converted
from gbnf_lab.models.local.model import default_threads
from tests import oracle


def answer(llm, **constraint):
    """The reply's pieces, and their speed."""
    llm.reset()
    messages = [{"role": "user", "content": KYOTO}]
    chunks = llm.create_chat_completion(
        messages, temperature=0, max_tokens=TOKENS, stream=True, **constraint
    )
    pieces = filter(None, (chunk["choices"][0]["delta"].get("content") for chunk in chunks))
    text, stamps = zip(*((piece, time.perf_counter()) for piece in pieces), strict=True)
    return text, rate(stamps)


def measure(corpus):
    threads = default_threads()
    llm = oracle.peer(
        ensure_converted(DEFAULT, lambda *_: None), n_threads=threads, n_threads_batch=threads
    )
    gbnf = (oracle.SAMPLES / "json.gbnf").read_text()
    rounds = []
    for _ in range(ROUNDS):
        text, ours = answer(llm, logits_processor=gbnf_lab.logits_processor(llm, gbnf))
        same, theirs = answer(llm, grammar=llama_cpp.LlamaGrammar.from_string(gbnf, verbose=False))
        assert text == same
        rounds.append((ours, theirs, ours / theirs))
    ours, theirs, ratio = map(statistics.median, zip(*rounds, strict=True))
    peer = f"`grammar=`: {theirs:.0f}"
    yield Row("`logits_processor`", f"{ours:.0f} tok/s", peer, times(ratio), "1.7×")
