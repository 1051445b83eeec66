"""Regenerates the screenshots, by driving the app on the default model."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from gbnf_lab.models.loading import load_model
from gbnf_lab.models.protocol import ModelOptions
from gbnf_lab.storage.library import open_target
from gbnf_lab.storage.settings import Settings
from tests.driving import drive
from tests.servers import running_server
from tests.sessions import preset

FOLDER = Path(__file__).parent
INVOICE = FOLDER.parent / "tests/production/cases/invoice-request.json"
BROKEN = """\
root :== greeting " " first_name
  | "bye"
greeting ::= 'hello' | 'hi'
first_name ::= [A-Z] \\w+ spaces
spaces ::= [ \\n]*
"""


async def shoot(driver, name):
    driver.app.clear_notifications()
    await driver.until(lambda: driver.state.verdict or driver.state.problems.errors)
    await driver.pilot.pause(0.1)
    svg = driver.app.export_screenshot()
    # Web fonts would make the picture depend on the network.
    (FOLDER / f"{name}.svg").write_text(re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL))


async def playground(model):
    async with drive(open_target("contact-card"), model) as driver:
        await driver.press("ctrl+r", "f6", "]", "]", "enter", "down")
        await shoot(driver, "playground")
    async with drive(preset(BROKEN, "Greet Ada.", name="Greeting"), model) as driver:
        await driver.page("problems")
        await shoot(driver, "problems")
    async with drive(open_target("arithmetic"), model) as driver:
        await driver.page("examples")
        await driver.page("diagram")
        await shoot(driver, "diagram")


async def walk(model):
    async with drive(open_target("broken/leading-space"), model, size=(110, 30)) as driver:
        await driver.press("ctrl+r")
        await shoot(driver, "walk-finding")
        await driver.press("f6", "home", "enter", "down")
        await shoot(driver, "walk-token")
        await driver.press("f7")
        await shoot(driver, "walk-fixed")


async def cases(model):
    async with drive(start := open_target("route-ticket"), model) as driver:
        await driver.command("score")
        driver.panes.prompt.change_to(f"{start.prompt}\n\nWhich department is that for?")
        await driver.press("ctrl+r")
        await shoot(driver, "cases")


async def replay(model):
    """It needs llama-server b9222, as the tests against engines do."""
    with running_server("b9222", model.info.path, "-v") as url:
        start, settings = open_target(str(INVOICE)), Settings(ModelOptions(server=url))
        async with drive(start, settings=settings, loader=load_model, size=(130, 40)) as driver:
            await driver.press("ctrl+r", "f7")
            await shoot(driver, "replay")


async def main():
    model = load_model(ModelOptions(), lambda *_: None)
    for scene in (playground, walk, cases, replay):
        await scene(model)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["GBNF_LAB_HOME"] = home
        asyncio.run(main())
