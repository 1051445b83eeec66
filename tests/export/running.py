"""Runs exported shell scripts."""

import os
import subprocess


def run_shell(script, *arguments, status=0):
    """What it printed, and its log."""
    done = subprocess.run(
        ["sh", "-s", "--", *arguments],
        input=script.encode(),
        capture_output=True,
        env={**os.environ, "LLAMA_ARG_THREADS": "1"},
    )
    assert done.returncode == status, (done.stdout + done.stderr).decode()[-2000:]
    return done.stdout.decode(), done.stderr.decode(errors="replace")
