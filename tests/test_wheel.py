"""What an installed copy holds."""

import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_has_the_presets_though_the_checkout_has_no_links(tmp_path):
    assert [path for path in (ROOT / "app").rglob("*") if path.is_symlink()] == []
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    listing = subprocess.check_output(
        [sys.executable, "-m", "gbnf_lab", "presets"],
        cwd=tmp_path,
        env={"PYTHONPATH": "site", "GBNF_LAB_HOME": "home"},
        text=True,
    )
    assert "contact-card" in listing and "✗" not in listing
    assert (tmp_path / "site/gbnf_lab/bundled/grammars/contact.gbnf").is_file()
