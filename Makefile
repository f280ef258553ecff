# Each target creates the environment that it needs. Only Python 3.11 to 3.14 and make are assumed.

PYTHON ?= python3
EXTRAS ?= local,matrix,mcp,postgres,semantic,telegram,whatsapp

# The extras are part of the name, so that asking for others installs them.
RUN_READY := .venv/installed-$(EXTRAS)
DEV_READY := .venv-dev/installed-all,dev
DEV := .venv-dev/bin
UV := .venv-uv/bin/uv
# One worker more than two cores fills the time in which tests wait. Each begins with its own stretch of the folders,
# and so imports only the libraries of that stretch.
WORKERS := --numprocesses 3 --dist worksteal

define require-python
@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' </dev/null 2>/dev/null || { \
	echo "Kith needs Python 3.11 to 3.14, and '$(PYTHON)' is another version or missing." \
		"Install one, and name it if need be: make run PYTHON=python3.13" >&2; exit 1; }
@$(PYTHON) -c 'import ensurepip, venv' </dev/null 2>/dev/null || { \
	echo "'$(PYTHON)' cannot create environments." \
		"Install its venv module; on Debian and Ubuntu: sudo apt install python3-venv" >&2; exit 1; }
endef

.PHONY: help run setup test test-postgres soak bench lint format constraints wheels

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /make \1: /p' Makefile

run: $(RUN_READY) ## Run the bot, or the terminal chat if no platform is configured
	@.venv/bin/kith $(ARGS)

setup: $(RUN_READY) ## Choose a model, a budget and a platform
	@.venv/bin/kith setup

test: $(DEV_READY) ## Run the quick tests, or all with SLOW_TESTS=1; ARGS goes to pytest
	$(DEV)/python -m pytest $(WORKERS) $(ARGS)

test-postgres: $(DEV_READY) ## Run those that have a database on a throwaway PostgreSQL server, whose programs must be installed
	$(DEV)/python -m tests.support.postgres $(DEV)/python -m pytest $(WORKERS) $(ARGS)

soak: $(DEV_READY) ## Run the soaks of docs/internals/performance.md; about 10 minutes each
	$(DEV)/python -m benchmarks.soak sqlite $(ARGS)
	$(DEV)/python -m benchmarks.soak postgres $(ARGS)

bench: $(DEV_READY) ## Measure the figures of docs/internals/performance.md; about 12 minutes
	$(DEV)/python -m benchmarks.load $(ARGS)

lint: $(DEV_READY) ## Check style, types and the direction of imports
	$(DEV)/ruff check
	$(DEV)/ruff format --check
	$(DEV)/mypy
	$(DEV)/lint-imports

format: $(DEV_READY) ## Format the code, and mend what ruff can
	$(DEV)/ruff check --fix-only
	$(DEV)/ruff format

# uv resolves for every system and Python at once.
constraints: $(UV) ## Pin what pyproject.toml asks for; ARGS=--upgrade also moves the existing pins
	$(UV) pip compile pyproject.toml --all-extras --universal --python-version 3.11 --fork-strategy fewest \
		--no-header --no-annotate --quiet --output-file constraints.txt $(ARGS)

wheels: $(UV) $(DEV_READY) ## Check that no supported system and Python has to compile a dependency
	$(DEV)/python -m tests.install.wheels $(UV)

# It has an environment of its own, since the old pins may not install.
$(UV):
	$(require-python)
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/python -m pip install --quiet uv

# Standard input and output belong to the chat, so an install touches neither. The marker is written last, so an
# install that was cut short starts again.
$(RUN_READY) $(DEV_READY): pyproject.toml constraints.txt
	$(require-python)
	@echo "Installing Kith into $(@D). This takes a minute or two." >&2
	@rm -f $(@D)/installed-*
	@$(PYTHON) -m venv --clear $(@D) </dev/null >&2
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt \
		--editable ".[$(@F:installed-%=%)]" </dev/null >&2
	@touch $@
