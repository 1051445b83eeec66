"""Sixteen clients at once stream replies of 40 events from a stand-in server on loopback, which
sends one every 10 ms. Rounds go straight to it and through `gbnf-lab watch` in turn, with a JSON
Schema in each request and the analysis running. Every byte that arrives is compared. Except in
the last row, clients keep their connections between rounds, as the `openai` and `ollama` ones do.
"""

import asyncio
import json
import statistics
import subprocess
import sys
import time

from benchmarks.table import Row

CLIENTS, ROUNDS, EVENTS, PAUSE = 16, 10, 40, 0.01
SCHEMA = {"type": "array", "items": {"type": "integer"}}


def measure(_corpus):
    for name, spacing, reuses in (
        ("in turn", PAUSE * 1.3, True),
        ("in one instant", 0, True),
        ("in one instant, each on a new connection", 0, False),
    ):
        seconds = asyncio.run(_first_bytes(spacing, reuses))
        theirs, ours = (statistics.median(one) * 1000 for one in seconds)
        yield Row(
            f"median first byte through `watch`, 16 streams that start {name}",
            f"{ours:.1f} ms",
            f"{theirs:.1f} ms direct",
            f"{ours - theirs:+.1f} ms",
            "under +5 ms",
        )


def _events(seed):
    texts = ["[", *(f"{seed + at}," for at in range(EVENTS - 2)), "0]"]
    choices = [{"delta": {"content": text}} for text in texts]
    choices[-1]["finish_reason"] = "stop"
    return [f"data: {json.dumps({'choices': [choice]})}\n\n".encode() for choice in choices]


async def _first_bytes(spacing, reuses):
    import aiohttp
    from aiohttp import web

    scripts = [_events(seed) for seed in range(CLIENTS)]

    async def answer(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        script = scripts[(await request.json())["seed"]]
        await response.prepare(request)
        for event in script:
            await response.write(event)
            await asyncio.sleep(PAUSE)
        return response

    async def ask(url, seed):
        await asyncio.sleep(seed * spacing)
        wrapper = {"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA}}
        body = {"messages": [], "seed": seed, "stream": True, "response_format": wrapper}
        started = time.perf_counter()
        async with session.post(f"{url}/v1/chat/completions", json=body) as response:
            first = await response.content.readany()
            seconds = time.perf_counter() - started
            assert first + await response.content.read() == b"".join(scripts[seed])
        return seconds

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    upstream = f"http://127.0.0.1:{runner.addresses[0][1]}"
    command = [sys.executable, "-m", "gbnf_lab", "watch", "--upstream", upstream, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as watch:
        try:
            times = {upstream: [], watch.stderr.readline().split()[2].decode(): []}
            connector = aiohttp.TCPConnector(force_close=not reuses)
            async with aiohttp.ClientSession(connector=connector) as session:
                for url in [*times] * ROUNDS:
                    times[url] += await asyncio.gather(*(ask(url, n) for n in range(CLIENTS)))
        finally:
            watch.terminate()
            await runner.cleanup()
    return times.values()
