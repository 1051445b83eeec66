from pathlib import Path

import pytest
import yaml

from tests import oracle
from tests.convert.support import convert, warnings

CASES = yaml.safe_load(Path(__file__).with_name("reported.yaml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("open_objects", [False, True])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reported_schema(case, open_objects):
    conversion = convert(case["schema"], open_objects=open_objects)
    assert warnings(conversion) == []
    texts = case["accept"] + case["reject"]
    assert [text for text in texts if oracle.accepts(conversion.gbnf, text)] == case["accept"]
