PYTHON ?= python3
BIN := .venv/bin
# The torch that the tests ran with. For another release: make run TORCH=torch
TORCH ?= torch==2.13.0

.PHONY: run test lint

run: .venv/run-ready
	$(BIN)/caplens serve $(ARGS)

# Files run in their own order. Sorted by their number of tests, the slowest would come last and leave a core idle.
test: .venv/dev-ready
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/run-ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install "$(TORCH)"
	$(BIN)/pip install -e .
	touch $@

.venv/dev-ready: .venv/run-ready
	$(BIN)/pip install -e ".[dev]"
	touch $@
