PYTHON ?= python3
BIN := .venv/bin

.PHONY: install deep demo check test test-long lint bench pins

install: .venv/installed

# Through pip, so that pip's settings can choose the CPU build: see docs/models.md.
deep: install
	$(BIN)/pip install --quiet --disable-pip-version-check torch==2.13.0
	$(INSTALL) huggingface-hub==2.9.0 safetensors==0.8.0

demo: install
	$(BIN)/yieldops demo

# Files run in their listed order, as by default the long ones with one test would come last.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

# The linters and the quick tests. tests/plugin.py says which tests are slow.
check: lint
	$(PYTEST) -m "not slow and not long"

test: .venv/installed-dev
	$(BIN)/python -m tests.downloads
	$(PYTEST) -m "not long"

# The replays and end-to-end tests in tests/long.txt.
test-long: .venv/installed-dev
	$(BIN)/python -m tests.downloads
	$(PYTEST) -m long

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

pins: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --extra dask --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt

$(BIN)/uv:
	@$(PYTHON) deploy/check_machine.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	@$(BIN)/python -m compileall -q yieldops flows tasks db
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	@touch $@
