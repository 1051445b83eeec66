"""No output is written over a file that the grammar was taken out of."""

from pathlib import Path

import pytest

MODELS = "import pydantic\n\nclass Point(pydantic.BaseModel):\n    x: int\n"
BODY = '{"prompt": "Hi", "grammar": "root ::= [a]"}'


@pytest.mark.parametrize("command", [("export", "--to", "gbnf"), ("diagram",)])
@pytest.mark.parametrize(("target", "read"), [("m.py:Point", "m.py"), ("ask.sh", "body.json")])
def test_a_file_behind_the_named_one_is_kept(lab, file, command, target, read):
    file("m.py", MODELS)
    file("body.json", BODY)
    file("ask.sh", "curl http://localhost/completion -d @body.json\n")
    before = Path(read).read_text()
    result = lab(*command, target, "-o", read)
    assert (result.status, Path(read).read_text()) == (2, before)
    assert "overwrite the input" in result.err
