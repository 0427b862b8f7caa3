PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint bench constraints

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("chatgrade needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	@echo "Installing into .venv, which takes a minute or two"
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install -qq --disable-pip-version-check --constraint constraints.txt --editable '.[demo,dev]'
	@touch $@

demo: install
	@$(BIN)/chatgrade demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

constraints:
	$(BIN)/python -m pip list --format freeze --exclude chatgrade --exclude pip --exclude setuptools > constraints.txt

# DATA is a folder that holds the reference workload's two files. See docs/performance.md.
bench: install benchmarks/peers/.venv/installed
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA)) $(ARGS)

benchmarks/peers/.venv/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -qq --disable-pip-version-check --requirement $<
	@touch $@

# The secrets of docker-compose.yaml. They are made once, since the databases keep what they encrypt.
.env:
	@umask 077 && $(PYTHON) -c 'import base64, secrets; \
	[print(f"{name}={secrets.token_hex(size)}") for name, size in dict(POSTGRES_PASSWORD=16, REDIS_PASSWORD=16, ADMIN_PASSWORD=12, API_SECRET=32, JWT_SECRET=64).items()]; \
	print("FERNET_KEY=" + base64.urlsafe_b64encode(secrets.token_bytes(32)).decode())' > $@
