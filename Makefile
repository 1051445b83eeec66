PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
SAMPLES := .cache/llama.cpp/unpacked

.PHONY: run setup test lint benchmark screenshots

run: setup
	$(BIN)/gbnf-lab

# pip compiles what it copies, but not an editable install. Uncompiled, it starts slowly.
setup: $(INSTALLED)
	@$(BIN)/python -m compileall -q app

test: setup $(SAMPLES)
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: setup $(SAMPLES)
	$(BIN)/python -m benchmarks $(CORPUS)

screenshots: $(INSTALLED)
	$(BIN)/python -m screenshots.make

$(INSTALLED): pyproject.toml
	@echo "Installing into .venv. The first time, llama.cpp is compiled, which takes several minutes."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[dev,kbnf]"
	touch $@

# Tests and benchmarks use the real vocabularies and sample grammars in llama.cpp's source.
$(SAMPLES): $(INSTALLED)
	$(BIN)/python tests/fetch_samples.py $(@D)
	touch $@
