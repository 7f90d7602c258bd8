# Needs only Python 3.11 or later. Options go in ARGS: make serve ARGS="--port 9000"

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
GENERATOR := $(VENV)/generator

.PHONY: serve test lint

serve: $(VENV)/.installed
	@exec $(BIN)/tangency serve $(ARGS)

test: $(VENV)/.installed-test $(GENERATOR)/bin/openapi-python-client
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@touch $@

$(VENV)/.installed-test: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[test]'
	@touch $@ $(VENV)/.installed

# Apart from the product, whose httpx and Typer are too new for it.
$(GENERATOR)/bin/openapi-python-client: | $(BIN)/pip
	$(PYTHON) -m venv $(GENERATOR)
	$(GENERATOR)/bin/pip install --quiet --disable-pip-version-check openapi-python-client==0.29.1
