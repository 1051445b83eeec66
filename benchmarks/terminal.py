"""Runs a program on a real pseudo-terminal, and waits for what it paints."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time

ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$ ]*[a-zA-Z]")
COMMAND = [sys.executable, "-m", "gbnf_lab"]


class Terminal:
    def __init__(self, command, home=None):
        self._scratch = tempfile.TemporaryDirectory()
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 36, 120, 0, 0))
        env = {"TERM": "xterm-256color", "GBNF_LAB_HOME": str(home or self._scratch.name)}
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        size = {"COLUMNS": "120", "LINES": "36"}
        self.process = subprocess.Popen(command, env=os.environ | env | size, **streams)
        os.close(theirs)
        self._seen = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)
        self._scratch.cleanup()

    def send(self, keys):
        self._seen = b""
        os.write(self._ours, keys.encode())

    def wait_for(self, pattern, seconds=120):
        """The match in what was painted since the last keys were sent."""
        deadline = time.monotonic() + seconds
        while not (
            found := re.search(pattern, ESCAPES.sub("", self._seen.decode(errors="ignore")))
        ):
            assert time.monotonic() < deadline, f"{pattern} never came: {self._seen[-2000:]}"
            self._seen = self._seen[-1000:]
            self._read(0.2)
        return found

    def idle(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._read(left)

    def _read(self, seconds):
        if select.select([self._ours], [], [], seconds)[0]:
            self._seen += os.read(self._ours, 1 << 16)
