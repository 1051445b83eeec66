"""A program that prints the JSON Schema of a class in a Python file.

It may run on the user's own interpreter, so it imports only the standard library.
"""

import importlib
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import Any


def own_schema(model: object) -> "dict[str, Any] | None":
    """What a Pydantic model or TypeAdapter says its schema is. None for anything else."""
    for name in ("model_json_schema", "json_schema", "schema"):  # The last is Pydantic 1's.
        if callable(method := getattr(model, name, None)) and isinstance(found := method(), dict):
            return found
    return None


def _import(file: Path) -> object:
    """Imports the file, as a part of its package if it has one, so that relative imports work."""
    top, names = file.parent, [file.stem]
    while (top / "__init__.py").is_file() and top != top.parent:
        top, names = top.parent, [top.name, *names]
    sys.path[:1] = [str(top), str(Path.cwd())]
    if len(names) > 1:
        return importlib.import_module(".".join(names))
    spec = importlib.util.spec_from_file_location("user_models", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _main(file: str, name: str) -> None:
    with os.fdopen(os.dup(1), "w") as result:
        os.dup2(2, 1)  # What the file prints is no part of the schema.
        sys.argv = [file]
        found = _import(Path(file))
        for part in name.split("."):
            if (found := getattr(found, part, None)) is None:
                sys.exit(f"It defines no {name}.")
        if (schema := own_schema(found)) is None:
            sys.exit(f"{name} is not a Pydantic model.")
        json.dump(schema, result)


if __name__ == "__main__":
    _main(*sys.argv[1:])
