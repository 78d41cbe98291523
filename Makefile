# Every target makes the environment that it needs in .venv. SYSTEM_PYTHON is Python 3.11 or 3.12.
SYSTEM_PYTHON ?= python3
PYTHON = .venv/bin/python
TWO_CORES = -n 2 --dist loadfile

.PHONY: demo test lint scores bench

demo: .venv/product
	$(PYTHON) -m cordseg demo -o demo

test: .venv/tools system-libraries
	$(PYTHON) -m pytest $(TWO_CORES)

lint: .venv/tools
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	.venv/bin/lint-imports

scores: .venv/tools
	$(PYTHON) -m validation.gate

bench: .venv/tools system-libraries
	$(PYTHON) -m benchmarks $(BENCH)

.venv/product: pyproject.toml
	$(SYSTEM_PYTHON) -m venv .venv
	$(PYTHON) -m pip install -q "pip>=25.1"
	$(PYTHON) -m pip install -q -e .
	touch $@

.venv/tools: .venv/product
	$(PYTHON) -m pip install -q -e ".[bruker,cluster]" --group test --group slicer-core --group lint
	touch $@

system-libraries: .venv/product

include Testing/slicer.mk
