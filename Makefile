PYTHON ?= python3
BIN := .venv/bin
# With bytecode, each process that a test starts need not compile the source again.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 \
	--dist loadfile --no-loadscope-reorder --ignore tests/integrations/test_ray.py --ignore tests/gpu

.PHONY: demo test test-slow test-gpu test-extras lint docs

# The first run keeps the files that the examples of the manual use.
demo: .venv/.base
	$(BIN)/knowgraft demo $(if $(wildcard shop),,--out shop)

test: .venv/.dev
	$(PYTEST) -m "not slow"

# The full matrix of methods, exports, the demo, the browser and runs in several processes.
test-slow: .venv/.dev
	$(PYTEST) -m slow

# Every method on a GPU, with random weights and no network. With no GPU it runs small, on the CPU.
test-gpu: .venv/.dev
	HF_HUB_OFFLINE=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 tests/gpu
	HF_HUB_OFFLINE=1 $(BIN)/python benchmarks/speed_device.py

# Ray's cluster takes over a minute, and the formats' own libraries bring some ninety packages.
test-extras: .venv/.dev
	$(PYTHON) bootstrap.py ray formats
	$(BIN)/python -m pytest tests/data/test_external_validators.py tests/integrations/test_ray.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/.dev
	$(BIN)/python benchmarks/plots.py
	$(BIN)/zensical build --clean --strict

.venv/.base: pyproject.toml constraints.txt
	$(PYTHON) bootstrap.py serve spreadsheets
	touch $@

.venv/.dev: pyproject.toml constraints.txt
	$(PYTHON) bootstrap.py dev
	touch $@ .venv/.base
