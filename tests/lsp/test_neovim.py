import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.engines
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_neovim_shows_an_error_after_emoji_and_fixes_it(tmp_path, newline):
    source = f'# 🐢{newline}root ::= "🐢🐇é" \'on\' "!"{newline}'
    (file := tmp_path / "turtle.gbnf").write_bytes(source.encode())
    script = Path(__file__).with_name("neovim.lua")
    homes = {f"XDG_{name}_HOME": str(tmp_path) for name in ("CACHE", "DATA", "STATE")}
    editor = subprocess.run(
        ["nvim", "--headless", "--clean", "-n", file, "-S", script],
        env=os.environ | homes | {"PYTHON": sys.executable},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=150,
    )
    assert (editor.returncode, editor.stdout) == (0, "wrong-quotes 'on'"), editor.stderr
    assert file.read_bytes().decode() == source.replace("'", '"')
