PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install app test lint wheel

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --only-binary :all: --constraint constraints.txt --editable ".[e57,cluster,dev]"
	touch $@

app: install
	$(BIN)/phytoseg app

test: install
	$(BIN)/python -m pytest -n 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: install
	rm -rf dist
	$(BIN)/python -m build --wheel
	$(BIN)/python -m tests.check_install dist/*.whl
