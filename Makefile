# Every target installs what it needs. docs/development.md describes them.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
PYTEST_FLAGS ?= -q --durations=10

# Local Spark listens on the loopback interface only.
export SPARK_LOCAL_IP := 127.0.0.1

.PHONY: demo test lint format test-platforms test-deployments test-connect test-floor java postgresql

demo: java $(INSTALLED)
	@$(BIN)/python jobs/demo.py

test: java $(INSTALLED)
	$(BIN)/python -m pytest $(PYTEST_FLAGS) --ignore=tests/platforms

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

test-platforms: test-deployments test-floor test-connect

test-deployments: java postgresql $(INSTALLED)
	$(BIN)/python -m pytest $(PYTEST_FLAGS) tests/platforms --ignore=tests/platforms/connect

test-connect: java $(INSTALLED)
	$(BIN)/python -m pytest $(PYTEST_FLAGS) --connect tests/platforms/connect tests/test_ml.py

test-floor: java $(INSTALLED)
	floor=$$($(BIN)/python -m tests.platforms.environments floor) && \
	"$$floor" -m pytest $(PYTEST_FLAGS) --ignore=tests/platforms

$(INSTALLED): setup.py | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[dev]"
	@touch $@

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

java:
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version >/dev/null 2>&1 || { \
	echo "Spark needs Java 17 or 21: run 'sudo apt-get install default-jre-headless' (macOS: 'brew install --cask temurin@17'), or correct JAVA_HOME." >&2; \
	exit 1; }

postgresql:
	@command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || \
	$$([ "$$(id -u)" = 0 ] || echo sudo) sh -c \
	'apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y postgresql'
