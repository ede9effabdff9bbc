# Needs only Python 3.11 or later. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable
# An editable install leaves this out, and Python may have been told to keep none.
BYTECODE := $(BIN)/python -m compileall -q monitor connectors

.PHONY: demo test lint manual accuracy benchmark clean

demo: .venv/product
	$(BIN)/tankwatch demo $(ARGS)

# Four processes even on two cores, because many tests wait for a server.
# They fill the cores already, so more threads for linear algebra would only compete with them.
# Each takes a whole file at a time, in order, so that a file's fixtures are built once.
test: .venv/with-test
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=4 --dist=loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

manual: .venv/product
	$(BIN)/python -m scripts.settings_manual

accuracy: .venv/product
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

benchmark: .venv/with-test .venv/with-benchmark
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv

.venv/ready:
	@$(PYTHON) -c 'import sys; sys.exit("tankwatch needs Python 3.11 or later; try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	@touch $@

.venv/product: pyproject.toml | .venv/ready
	$(INSTALL) .
	@$(BYTECODE)
	@touch $@

.venv/with-%: pyproject.toml | .venv/ready
	$(INSTALL) '.[$*]'
	@$(BYTECODE)
	@touch $@
