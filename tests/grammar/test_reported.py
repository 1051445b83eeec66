from pathlib import Path

import pytest
import yaml

from gbnf_lab.grammar.edit.repair import repair
from tests import oracle
from tests.grammar.helpers import codes, errors, fixed, judged

CASES = yaml.safe_load(Path(__file__).with_name("reported.yaml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_is_named_and_judged_as_llama_cpp_does(case):
    assert codes(case["grammar"]) == case["codes"]
    assert oracle.loads(case["grammar"]) == (not errors(case["grammar"]))


@pytest.mark.parametrize("case", [c for c in CASES if "accept" in c], ids=lambda case: case["id"])
def test_is_fixed(case):
    source = case["grammar"]
    if errors(source):
        result = repair(source).text
    else:
        assert repair(source) == (source, [])
        result = fixed(source, case["codes"][0])
    assert judged(result, case["accept"], case["reject"])
    assert not set(codes(result)) & set(case["codes"])
