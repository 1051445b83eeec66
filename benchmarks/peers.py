"""The programs that gbnf-lab is timed beside."""

import contextlib
import os
import shutil

import httpx

from gbnf_lab.models.local.model import default_threads
from tests.servers import running_program

SERVER_VARIABLE = "BENCHMARK_SERVER"


def server_program():
    """A release build of llama-server, or None."""
    return os.environ.get(SERVER_VARIABLE) or shutil.which("llama-server")


@contextlib.contextmanager
def server_client(model_path, slots=1):
    """An HTTP client of a new llama-server that has as many threads as gbnf-lab."""
    options = "-t", default_threads(), "-np", slots
    with (
        running_program(server_program(), model_path, *options, context=1024 * slots) as url,
        httpx.Client(base_url=url, timeout=300, trust_env=False) as client,
    ):
        yield client
