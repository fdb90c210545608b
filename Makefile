VERSION := $(shell cat .python-version)
PYTHON ?= $(shell python$(VERSION) -V >/dev/null 2>&1 && echo python$(VERSION) || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: setup serve test lint generated constraints

setup: .venv/installed
	$(BIN)/partita compile

serve: setup
	$(BIN)/partita serve $(ARGS)

test: .venv/installed-dev setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generated: .venv/installed
	$(BIN)/python -m service.reference

constraints: .venv/installed
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version $(VERSION) \
		--upgrade --no-header --no-annotate --quiet --output-file constraints.txt

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	touch $@
