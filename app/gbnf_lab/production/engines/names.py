"""The engines whose schema converters are known."""

from enum import StrEnum


class Engine(StrEnum):
    """An engine, by the name that `--engine` takes."""

    LLAMA_CPP = "llama.cpp"  # The build that llama-cpp-python vendors.
    B9222 = "llama.cpp@9222"
    PYTHON = "llama-cpp-python"  # It has a converter of its own, in Python.
    OLLAMA = "ollama"  # Version 0.24.
