PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
SAMPLES := .cache/llama.cpp/unpacked

.PHONY: run setup test test-engines lint benchmark screenshots

run: setup
	$(BIN)/gbnf-lab

# pip compiles what it copies, but not an editable install. Uncompiled, it starts slowly.
setup: $(INSTALLED)
	@$(BIN)/python -m compileall -q app

test: setup $(SAMPLES)
	$(BIN)/pytest

# These need the programs that .ci/run installs, and fail without them.
test-engines: setup $(SAMPLES)
	$(BIN)/pytest -m engines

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

# Tests and benchmarks use the real vocabularies, grammars and chat templates in llama.cpp's source.
$(SAMPLES): $(INSTALLED) tests/fetch_samples.py
	$(BIN)/python tests/fetch_samples.py $(@D)
	touch $@
