"""As much of the hub's HTTP interface as a download uses, on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "c" * 40


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}
        self.gated = set()
        self.cut_short = set()  # Files whose connection drops after half of them.
        self.sent = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that hangs up is part of the tests."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        path = self.path.partition("?")[0].removeprefix("/api/models").removeprefix("/")
        repository, _, name = path.partition("/resolve/main/")
        if (files := hub.repositories.get(repository)) is None:
            self._send(401, b"", {"X-Error-Code": "RepoNotFound"})
        elif not name:
            listing = {"id": repository, "siblings": [{"rfilename": name} for name in files]}
            self._send(200, json.dumps(listing).encode(), {})
        elif repository in hub.gated:
            self._send(403, b"", {"X-Error-Code": "GatedRepo"})
        else:
            hub.sent += [name] * (self.command == "GET")
            headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(files[name]).hexdigest()}
            self._send(200, files[name], headers, is_cut=name in hub.cut_short)

    do_HEAD = do_GET

    def _send(self, status, body, headers, is_cut=False):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if is_cut else body)

    def log_message(self, *_):
        pass
