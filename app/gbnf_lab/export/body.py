"""The body of a request to llama-server."""

from dataclasses import asdict

from gbnf_lab.export.job import WORD_TRIGGER, Job
from gbnf_lab.generation.decoders.server_request import server_settings

IDS_NOTE = "The prompt is this model's token ids: as text, part of it would become special tokens."
REST_NOTE = "The prompt ends with the start of the reply, and the grammar covers only the rest."


def notes(job: Job) -> str:
    """Comment lines for what a reader would not expect."""
    wanted = {IDS_NOTE: isinstance(job.prompt, list), REST_NOTE: job.prefill and job.grammar}
    return "".join(f"# {note}\n" for note, applies in wanted.items() if applies)


def prompt_fields(job: Job) -> dict[str, object]:
    return {"messages": list(map(asdict, job.messages))} if job.messages else {"prompt": job.prompt}


def limit_fields(job: Job) -> dict[str, object]:
    return {"max_tokens": job.sampling.max_tokens} | ({"stop": job.stops} if job.stops else {})


def server_body(job: Job) -> dict[str, object]:
    body = prompt_fields(job)
    if job.grammar:
        body["grammar"] = job.grammar
    if job.triggers:
        body |= {"grammar_lazy": True, "grammar_triggers": job.triggers}
    # The server insists on this for every token that is a trigger.
    if kept := [one["value"] for one in job.triggers if one["type"] == WORD_TRIGGER]:
        body["preserved_tokens"] = kept
    return body | limit_fields(job) | server_settings(job.sampling)
