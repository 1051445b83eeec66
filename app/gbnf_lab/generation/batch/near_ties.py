"""Choices so close that another batch, build or machine could make them differently."""

import math

import numpy as np

from gbnf_lab.generation.request import Sampling
from gbnf_lab.generation.trace import Branch, Step
lazy from gbnf_lab.generation.decoders.sampler import Chances

MARGIN = 0.5  # How far rounding may move the difference between two logits.


def has_close_lead(branch: Branch) -> bool:
    """Whether a greedy reply took some token only just ahead of the next best."""
    return not branch.request.sampling.temperature and any(map(_leads_closely, branch.steps))


def _leads_closely(step: Step) -> bool:
    rival = next((one for one in step.allowed if one.token != step.token), None)
    return rival is not None and rival.probability * math.exp(MARGIN) > step.chosen.probability


def is_close_draw(chances: Chances, token: int, sampling: Sampling, position: int) -> bool:
    """Whether the same random number would draw another token if the odds leant a little."""
    if len(chances.ids) < 2:
        return False
    shrink = math.exp(-MARGIN / max(sampling.temperature, 0.01))
    for favoured in (chances.ids < token, chances.ids > token):
        weights = np.where(favoured, chances.chances, chances.chances * shrink)
        if chances._replace(chances=weights / weights.sum()).draw(sampling.seed, position) != token:
            return True
    return False
