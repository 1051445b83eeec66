"""What the grammar tests share."""

import itertools

from gbnf_lab.grammar.diagnostics import Severity, apply_edits
from gbnf_lab.grammar.lint import lint
from gbnf_lab.grammar.parsing.parser import parse
from gbnf_lab.grammar.syntax import nodes
from tests import oracle
from tests.strategies import ALPHABET


class Vocabulary:
    size = 100

    def token_named(self, name):
        return 7 if name == "<think>" else None


def codes(source, resolve=None):
    return [found.code for found in lint(source, resolve)]


def errors(source, resolve=None):
    return [found for found in lint(source, resolve) if found.severity is Severity.ERROR]


def fixed(source, code, resolve=None):
    """The source after the fix of the first diagnostic with this code."""
    found = next(found for found in lint(source, resolve) if found.code == code)
    return apply_edits(source, found.fix.edits)


def judged(source, accept, reject):
    """Whether llama.cpp loads the grammar and sorts the texts this way."""
    verdicts = [oracle.accepts(source, text) for text in (*accept, *reject)]
    return verdicts == [True] * len(accept) + [False] * len(reject)


def language(source, longest=3):
    """Each rule's short texts over ALPHABET. Unlike llama.cpp, this takes left recursion."""
    grammar, problems = parse(source)
    assert not problems, source
    known = dict.fromkeys(grammar.rules, frozenset())

    def joined(firsts, seconds):
        pairs = itertools.product(firsts, seconds)
        return {first + second for first, second in pairs if len(first) + len(second) <= longest}

    def texts(node):
        match node:
            case nodes.Literal():
                return joined({""}, {"".join(map(chr, node.codes))})
            case nodes.AnyChar():
                return set(ALPHABET)
            case nodes.CharClass(ranges=ranges):
                held = {c for c in ALPHABET if any(low <= ord(c) <= high for low, high in ranges)}
                return set(ALPHABET) - held if node.negated else held
            case nodes.Reference():
                return known[node.name]
            case nodes.Alternative():
                found = {""}
                for item in node.items:
                    found = joined(found, texts(item))
                return found
            case nodes.Repeat():
                once, run, found = texts(node.item), {""}, set()
                most = node.minimum + longest if node.maximum is None else node.maximum
                for count in range(most + 1):
                    found |= run if count >= node.minimum else set()
                    run = joined(run, once)
                return found
        return set().union(*map(texts, node.alternatives))

    while (grown := {name: texts(rule) for name, rule in grammar.rules.items()}) != known:
        known = grown
    return known
