"""`gbnf-lab odds`"""

import dataclasses
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import Json, ModelFlags, RequestFlags, SchemaFlags
from gbnf_lab.generation.request import ODDS_BUDGET
lazy from gbnf_lab.cli.inputs import check_grammar, load_runner, runnable
lazy from gbnf_lab.doctor.summary import describe_odds
lazy from gbnf_lab.generation.control import Control
lazy from gbnf_lab.generation.odds import odds as search
lazy from gbnf_lab.session.loading import request_of
lazy from gbnf_lab.storage.library import grammar_name
lazy from gbnf_lab.text import percent, quote


def command(
    flags: RequestFlags,
    schema: SchemaFlags,
    model: ModelFlags,
    budget: Annotated[int, typer.Option(min=1, help="Positions to decode.")] = ODDS_BUDGET,
    as_json: Json = False,
) -> None:
    """Weigh each complete answer, with the grammar and by the model's own probability."""
    work = runnable(flags, schema)
    with console.errors_in(grammar_name(work.preset)):
        check_grammar(work.preset)
    found = search(load_runner(model), request_of(work), budget, Control())
    if as_json:
        console.result_json(dataclasses.asdict(found))
        return
    console.result(f"{'constrained':>11}  {'model':>7}  answer")
    for answer in found.answers:
        shares = f"{percent(answer.constrained):>11}  {percent(answer.model):>7}"
        console.result(f"{shares}  {quote(answer.text)}")
    console.say(describe_odds(found))
