import numpy as np
import pytest

from gbnf_lab.generation.decoders.scores import TokenScores


@pytest.mark.parametrize("density", [0.001, 0.5, 0.95, 1])
@pytest.mark.parametrize("lead", [0, 30])
@pytest.mark.parametrize("count", [10, 200])
def test_either_way_of_applying_a_mask_gives_the_exact_mass_and_ranking(density, lead, count):
    draw = np.random.default_rng(1)
    logits, mask = draw.normal(0, 3, 50_000).astype(np.float32), draw.random(50_000) < density
    logits[7], mask[7] = logits[7] + lead, density == 1
    best, log_allowed = TokenScores(logits).best(mask, count), TokenScores(logits).log_allowed(mask)
    allowed = np.flatnonzero(mask)
    assert best.tolist() == allowed[np.argsort(-logits[allowed], kind="stable")][:count].tolist()
    assert log_allowed == pytest.approx(np.logaddexp.reduce(logits[mask].astype(float)), abs=1e-4)
