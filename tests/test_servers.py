import httpx
import pytest

from tests.servers import OLLAMA_MODEL, OLLAMA_TOOL_MODEL

pytestmark = pytest.mark.engines


def test_ollama_has_no_cloud_and_takes_tools_only_with_the_tool_template(ollama_server):
    with httpx.Client(base_url=ollama_server, trust_env=False) as client:
        assert client.get("/api/status").json()["cloud"]["disabled"]
        assert client.get("/api/version").json()["version"].startswith("0.24")
        takes_tools = [
            "tools" in client.post("/api/show", json={"model": name}).json()["capabilities"]
            for name in (OLLAMA_MODEL, OLLAMA_TOOL_MODEL)
        ]
    assert takes_tools == [False, True]
