# Needs only Python 3.11 to 3.15. Options go in ARGS: make serve ARGS="--port 9000"

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
GENERATOR := $(VENV)/generator
PIP := $(BIN)/pip --disable-pip-version-check

# uv installs several times as fast as pip, but knows nothing of pip's settings: pip serves where they name an index, or uv fails.
install = { ! $(PIP) config list | grep -q '\.index-url' && $(PIP) install --quiet -c constraints.txt uv \
	&& $(BIN)/uv pip install --python $(1)/bin/python $(2); } || $(PIP) --python $(1)/bin/python install --no-compile $(2)

.PHONY: serve test lint

serve: $(VENV)/.installed
	@exec $(BIN)/tangency serve $(ARGS)

test: $(VENV)/.installed-test $(GENERATOR)/bin/openapi-python-client
	@$(BIN)/python -c 'from service.launcher.roles import load_kernels; load_kernels()'
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 16) and "Python 3.11 to 3.15 is needed: make PYTHON=python3.12")'
	@echo "Making an environment in $(VENV)."
	@$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing the libraries."
	@$(call install,$(VENV),-c constraints.txt -e .)
	@touch $@

$(VENV)/.installed-test: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing the libraries, and those of the tests."
	@$(call install,$(VENV),-c constraints.txt -e '.[test]')
	@touch $@ $(VENV)/.installed

# Apart from the product, whose httpx and Typer are too new for it.
$(GENERATOR)/bin/openapi-python-client: | $(BIN)/pip
	@$(PYTHON) -m venv --without-pip $(GENERATOR)
	@$(call install,$(GENERATOR),openapi-python-client==0.29.1)
