"""The JSON Schema of a Pydantic class. Pydantic is the user's dependency, and not ours."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from gbnf_lab.errors import LabError
from gbnf_lab.production.holders import class_child
from gbnf_lab.text import inert, shorten

IMPORT_SECONDS = 60


def schema_of_class(model: object) -> dict[str, Any]:
    name = getattr(model, "__name__", type(model).__name__)
    try:
        schema = class_child.own_schema(model)
    except Exception as error:  # Pydantic's own errors, which we cannot name without importing it.
        raise LabError(f"{name} has no JSON Schema", shorten(str(error), 300)) from error
    if schema is None:
        raise LabError("Not a grammar", f"{name} is not a Pydantic model.")
    return schema


def schema_in_file(file: Path, name: str) -> str:
    """Runs the file, in a process of its own, and gives the class's schema as JSON."""
    title = f"Cannot read {name} from {file}"
    if not file.is_file():
        raise LabError(title, "No such file.")
    command = [_interpreter(), "-B", class_child.__file__, str(file.resolve()), name]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=IMPORT_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise LabError(title, f"The file still ran after {IMPORT_SECONDS} seconds.") from error
    if done.stdout and not done.returncode:
        return json.dumps(json.loads(done.stdout), indent=2, ensure_ascii=False) + "\n"
    raise LabError(title, _cause(done.stderr.decode(errors="replace")))


def _interpreter() -> str:
    """The active environment's Python, which has the user's packages."""
    if home := os.environ.get("VIRTUAL_ENV"):
        folders = os.pathsep.join(str(Path(home, folder)) for folder in ("bin", "Scripts"))
        return shutil.which("python", path=folders) or sys.executable
    return sys.executable


def _cause(output: str) -> str:
    lines = re.findall(r"^[\w.]*(?:Error|Exception)\w*: .*", output, re.M) or output.splitlines()
    cause = inert(shorten(lines[-1].strip(), 300)) if lines else "The file ended the program."
    if cause.startswith("ModuleNotFoundError"):
        return f"{cause}. Activate the virtual environment of your project, and try again."
    return cause
