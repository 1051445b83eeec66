from dataclasses import replace
from html.parser import HTMLParser

import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.export.page import export_page
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import Branch, StopReason
from gbnf_lab.production.exchange import ApiRequest, Exchange
from tests.scripted import ScriptedModel

MARKUP = '<script src="x"></script><img src=x>&amp;'


class Page(HTMLParser):
    def __init__(self, branch, findings=()):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(export_page(branch, findings))
        self.text = "".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def values(self, attribute):
        return {found[attribute] for _, found in self.tags if attribute in found}


@pytest.fixture(scope="module")
def branch():
    model = ScriptedModel(lambda said: {"<|end|>": 1} if said else {"Sure": 0.8, "yes": 0.2})
    return generate(Runner(model), Request(Source('root ::= "yes" | "no"'), "Well?"))


def test_the_page_explains_the_run(branch):
    html, page = export_page(branch, []), Page(branch, [("preamble", "It wanted to chat.")])
    assert '<del>Sure</del><a href="#t1" class="s3" title="80% refused">yes</a>' in html
    for words in ('found "S", expected "yes" or "no"', 'root ::= "yes" | "no"', "Well?", "top_k"):
        assert words in page.text
    assert "gbnf-diagram" in page.values("class")
    assert "preambleIt wanted to chat." in page.text
    assert page.values("href") == {"#t1", "#t2"} <= {f"#{name}" for name in page.values("id")}


def test_text_stays_text():
    model = ScriptedModel(MARKUP, words=[MARKUP])
    request = Request(Source(f'# {MARKUP}\nroot ::= "a" .*'), MARKUP + "\x1b", prefill=f"a{MARKUP}")
    branch = replace(generate(Runner(model), request), model=MARKUP, detail=MARKUP)
    page = Page(branch, [(MARKUP, MARKUP)])
    assert not {"script", "img"} & {tag for tag, _ in page.tags}
    assert f"a{MARKUP}{MARKUP}" in page.text
    assert f"{MARKUP}\\x1B" in page.text


def test_paths_addresses_and_the_key_are_left_out(branch, monkeypatch):
    monkeypatch.setenv("LLAMA_API_KEY", "s3cret-word")
    detail = r"Cannot run /home/ada/my models/a.gguf or C:\Users\ada\b.gguf at http://ada-box:80."
    page = Page(replace(branch, detail=detail), [("error", f'{detail} s3cret-word "x /a/b"')])
    assert 'Cannot run …/a.gguf or …/b.gguf at [server]. [key] "x /a/b"' in page.text
    assert "ada" not in page.text


def test_an_exchange_is_shown_without_an_address_or_a_key(branch):
    request = ApiRequest("/completion?key=s3cret", f'{{"api_key": "s3cret", "n": {MARKUP}}}')
    error = '{"model": "/home/ada/a.gguf", "error": "http://ada-box:80/x is down"}'
    page = Page(replace(branch, exchange=Exchange(request, 502, "", error=error)))
    assert f'{{"api_key": "[key]", "n": {MARKUP}}}' in page.text
    assert '{"model": "…/a.gguf", "error": "[server] is down"}' in page.text
    assert "s3cret" not in page.text


def test_the_page_says_what_the_grammar_does_not_enforce():
    request = Request(Source('{"type": "array", "uniqueItems": true}', Dialect.JSON), "Hi")
    assert Page(Branch(request, StopReason.NOT_STARTED)).text.count("uniqueItems") > 1


def test_a_run_that_never_started():
    request = Request(Source("{}", Dialect.JSON), "Hi")
    assert "stopped by not-started" in Page(Branch(request, StopReason.NOT_STARTED)).text


def test_a_long_reply_stays_small_and_keeps_its_overruled_tokens(branch):
    overruled, calm = branch.steps
    html = export_page(replace(branch, steps=(calm,) * 9_999 + (overruled,)), [])
    assert 'id="t10000"' in html
    assert len(html.encode()) < 1_000_000
