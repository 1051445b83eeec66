"""The proxy between a client and an upstream of the test's own."""

import gzip
import json
import socket
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from gbnf_lab.errors import LabError
from gbnf_lab.production.limits import MAX_REQUEST_BYTES
from gbnf_lab.proxy.process import listen, proxying
from gbnf_lab.session.traffic import load_recording
from tests.production.samples import chat
from tests.proxy.watching import watching

KEY = "sk-never-to-be-kept"
CHAT = "/v1/chat/completions"


def event(text, reason=None):
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": reason}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


class Upstream(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        self.ended = threading.Event()
        try:
            super().handle()
        finally:
            self.ended.set()

    def log_message(self, *_):
        pass

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.last = self
        self.server.answer(self)

    do_GET = do_POST

    def begin(self, status=200, **headers):
        self.send_response(status)
        for name, value in {"Transfer-Encoding": "chunked", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def chunks(self, *parts):
        for part in parts:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))


@pytest.fixture(scope="module")
def upstream():
    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), Upstream) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def proxy(upstream):
    with watching(upstream.url + "/v1") as watched, httpx.Client(base_url=watched.url) as client:
        watched.client = client
        yield watched


def test_status_headers_and_bytes_pass_unchanged_and_no_key_is_kept(upstream, proxy):
    said = gzip.compress(json.dumps({"error": f"Wrong key {KEY}"}).encode())
    headers = {"Content-Encoding": "gzip", "X-Id": "7", "Location": "/elsewhere"}
    upstream.answer = lambda it: (it.begin(401, **headers), it.chunks(said, b""))
    body = json.dumps(chat(api_key="another-secret"), indent=3).encode()
    with proxy.judging() as entries:
        sent = {"content": body, "headers": {"Authorization": f"Bearer {KEY}"}}
        with proxy.client.stream("POST", f"{CHAT}?key={KEY}&a=%2F", **sent) as answer:
            assert (answer.status_code, b"".join(answer.iter_raw())) == (401, said)
    assert headers.items() <= {name: answer.headers[name] for name in headers}.items()
    seen = upstream.last
    assert (seen.path, seen.body) == (f"{CHAT}?key={KEY}&a=%2F", body)
    assert seen.headers["Authorization"] == f"Bearer {KEY}"
    kept = repr((entries, proxy.log.open(entries[0].number)))
    assert "Wrong key …" in kept and KEY not in kept and "another-secret" not in kept


def test_a_stream_arrives_as_it_comes_and_the_apps_hang_up_reaches_the_upstream(upstream, proxy):
    hung_up = threading.Event()

    def answer(it):
        it.begin()
        it.chunks(event('{"col'))
        it.connection.recv(1)
        hung_up.set()

    upstream.answer = answer
    with proxy.judging() as entries, proxy.client.stream("POST", CHAT, json=chat()) as reply:
        assert next(reply.iter_raw()) == event('{"col')
    assert hung_up.wait(5)
    assert [(e.text, e.verdict, e.findings) for e in entries] == [('{"col', "the app hung up", ())]


def test_the_upstreams_hang_up_reaches_the_app(upstream, proxy):
    upstream.answer = lambda it: (it.begin(), it.chunks(event("{")), it.connection.shutdown(2))
    with proxy.judging() as entries, pytest.raises(httpx.RemoteProtocolError):
        proxy.client.post(CHAT, json=chat())
    assert entries[0].failed and "hung up" in entries[0].findings[0].message


def test_the_upstream_sees_a_connection_reused_and_closed_when_the_app_does_so(upstream, proxy):
    upstream.answer, seen = lambda it: (it.begin(), it.chunks(b"")), []
    with httpx.Client(base_url=proxy.url) as one, httpx.Client(base_url=proxy.url) as other:
        for client in (one, other, one):
            client.get("/")
            seen.append(upstream.last)
        assert seen[0] is seen[2] is not seen[1]
        assert not seen[0].ended.is_set()
    assert all(handler.ended.wait(5) for handler in seen)


def test_a_connection_that_the_upstream_closed_while_idle_costs_no_request(upstream, proxy):
    upstream.answer = lambda it: (it.begin(), it.chunks(b"ok", b""))
    assert proxy.client.get("/").text == "ok"
    upstream.last.connection.shutdown(socket.SHUT_WR)
    assert upstream.last.ended.wait(5)
    with proxy.judging():
        assert proxy.client.post(CHAT, json=chat()).text == "ok"


def test_sixteen_streams_at_once_keep_their_order(upstream, proxy):
    def pieces(name):
        return [*(event(f"{name}{at} ") for at in range(40)), event("", "stop")]

    def ask(name):
        return proxy.client.post(CHAT, json={"model": name, "messages": []}).content

    upstream.answer = lambda it: (it.begin(), it.chunks(*pieces(json.loads(it.body)["model"]), b""))
    names = "abcdefghijklmnop"
    with proxy.judging(16) as entries, ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, names)) == [b"".join(pieces(name)) for name in names]
    texts = ["".join(f"{name}{at} " for at in range(40)) for name in names]
    assert sorted(entry.text for entry in entries) == texts


@pytest.mark.parametrize("body", [b"\xff{", b" " * (MAX_REQUEST_BYTES + 9)], ids=["junk", "huge"])
def test_what_cannot_be_analysed_is_passed_on(upstream, proxy, body):
    upstream.answer = lambda it: (it.begin(), it.chunks(b"\x00\xfe", b""))
    with proxy.judging() as entries:
        assert proxy.client.post(CHAT, content=body).content == b"\x00\xfe"
    assert upstream.last.body == body and entries[0].verdict.startswith("not analysed")


def test_a_request_reaches_nothing_but_the_upstream(upstream, proxy):
    upstream.answer = lambda it: (it.begin(307, Location="/next"), it.chunks(b""))
    with listen("127.0.0.1", 0) as other, httpx.Client(proxy=proxy.url) as client:
        assert client.get(f"http://127.0.0.1:{other.getsockname()[1]}/a").status_code == 307
    assert upstream.last.path == "/a"
    assert proxy.client.get("/", headers={"Host": "rebound.example"}).status_code == 403


def test_the_proxy_is_not_its_own_upstream():
    with listen("127.0.0.1", 0) as listener, pytest.raises(LabError, match="is this proxy"):
        proxying(listener, f"localhost:{listener.getsockname()[1]}", print, print).__enter__()


def test_without_a_terminal_it_prints_and_records(upstream, tmp_path):
    upstream.answer = lambda it: (it.begin(), it.chunks(event("Green.", "stop"), b""))
    record = tmp_path / "traffic.jsonl"
    command = ["watch", "--upstream", upstream.url, "--port", "0", "--record", record]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-m", "gbnf_lab", *command], text=True, **pipes) as run:
        try:
            url = run.stderr.readline().split()[2]
            httpx.post(url + CHAT, json=chat(), headers={"x-api-key": KEY})
        finally:
            run.terminate()
        printed = run.communicate()[0]
    assert url.startswith("http://127.0.0.1:") and "schema-ignored" in printed
    assert stat.S_IMODE(record.stat().st_mode) == 0o600 and KEY not in record.read_text()
    assert load_recording(record).open(1)[1].text == "Green."
