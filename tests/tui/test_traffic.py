"""An application's requests, from the Traffic view to a mended request, on real engines."""

import json
from dataclasses import replace

import httpx
import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.generation.request import Sampling
from gbnf_lab.models.loading import load_model
from gbnf_lab.models.protocol import ModelOptions
from gbnf_lab.storage.presets import Preset
from gbnf_lab.storage.settings import Settings
from tests.driving import drive
from tests.production.samples import ASK, COLOUR, case, chat
from tests.proxy.watching import watching
from tests.servers import OLLAMA_MODEL
from tests.sessions import preset

pytestmark = pytest.mark.engines


def on_server(url):
    return {"settings": Settings(ModelOptions(server=url)), "loader": load_model}


async def test_a_failed_exchange_is_opened_mended_and_saved(b9222_server, tmp_path):
    with watching(b9222_server) as proxy:
        async with drive(Preset(), traffic=proxy.log, **on_server(b9222_server)) as driver:
            body = chat(case("digit-class"), max_tokens=40)
            httpx.post(f"{proxy.url}/v1/chat/completions", json=body, timeout=60)
            await driver.until(lambda: "grammar-dropped" in driver.text)
            await driver.press("enter", "f7")
            assert "! grammar-dropped" in driver.text
            assert len(json.loads(driver.state.branch.text)["opens"]) == len("09:00")
            await driver.press("ctrl+s")
            await driver.answer(file := tmp_path / "mended.json")
    assert json.loads(file.read_text()) == json.loads(json.dumps(body).replace(r"\\d", "[0-9]"))


async def test_what_ollama_cannot_do_is_done_on_a_local_model(ollama_server):
    with watching(ollama_server) as proxy:
        async with drive(Preset(), traffic=proxy.log, **on_server(ollama_server)) as driver:
            body = {"model": OLLAMA_MODEL, "messages": ASK, "format": COLOUR}
            httpx.post(f"{proxy.url}/api/chat", json=body, timeout=60)
            await driver.until(lambda: "complete" in driver.text)
            await driver.press("enter", "r")
            assert "Not possible with this reply" in driver.text, driver.text
            await driver.press("escape", "l", "home", "right", "r")
            assert (len(driver.state.steps), driver.state.branch.exchange) == (1, None)


async def test_a_schema_preset_is_compared_with_the_servers_own_handling(b9222_server):
    start = preset(Source(json.dumps(case("digit-class")), Dialect.JSON), "When does it open?")
    start = replace(start, sampling=Sampling(temperature=0, max_tokens=30))
    async with drive(start, **on_server(b9222_server)) as driver:
        await driver.press("ctrl+r")
        await driver.command("send-schema")
        assert driver.state.branch.complete
        assert "! grammar-dropped" in driver.text
