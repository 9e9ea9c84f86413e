# Every target installs what it needs. docs/development.md describes them.
VENV ?= .venv
BIN := $(VENV)/bin
TOOLS := .venv-uv
UV := $(TOOLS)/bin/uv
# uv finds this Python, or fetches it.
PYTHON ?= $(shell cat .python-version)
PYTEST_FLAGS ?= -q --durations=10
WORKERS ?= 2
ORDINARY := $(PYTEST_FLAGS) --numprocesses=$(WORKERS) --dist=worksteal --ignore=tests/platforms
STORAGE := tests/platforms/storage
APT_INSTALL = $$([ "$$(id -u)" = 0 ] || echo sudo) sh -c \
	'apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y $(1)'

# Local Spark listens on the loopback interface only.
export SPARK_LOCAL_IP := 127.0.0.1

.PHONY: demo test test-quick lint format java javac postgresql
.PHONY: test-platforms test-deployments test-storage test-connect test-floor test-newest

demo: java $(VENV)/has-demo
	@$(BIN)/python jobs/demo.py

test: java $(VENV)/has-dev
	$(BIN)/python -m pytest $(ORDINARY)

test-quick: $(VENV)/has-dev
	$(BIN)/python -m pytest $(ORDINARY) --no-jvm

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

format: $(VENV)/has-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

test-platforms: test-deployments test-floor test-storage test-connect test-newest

test-deployments: java postgresql $(VENV)/has-dev
	$(BIN)/python -m pytest $(PYTEST_FLAGS) tests/platforms --ignore=tests/platforms/connect --ignore=$(STORAGE)

test-storage: java javac $(VENV)/has-dev
	$(BIN)/python -m pytest $(PYTEST_FLAGS) $(STORAGE) --ignore=$(STORAGE)/test_iceberg.py

test-connect: java $(VENV)/has-dev
	$(BIN)/python -m pytest $(PYTEST_FLAGS) --connect tests/platforms/connect tests/test_ml.py

test-floor: java javac $(VENV)/has-dev
	python=$$($(BIN)/python -m tests.platforms.environments floor) && \
	"$$python" -m pytest $(ORDINARY) && "$$python" -m pytest $(PYTEST_FLAGS) $(STORAGE)

test-newest: $(VENV)/has-dev
	python=$$($(BIN)/python -m tests.platforms.environments newest) && "$$python" -m pytest $(ORDINARY) --no-jvm

# The stem names an extra of setup.py.
$(VENV)/has-%: setup.py $(VENV)/pyvenv.cfg
	$(UV) pip install --quiet --python $(BIN)/python --editable ".[$*]"
	@touch $@

$(VENV)/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --clear --python $(PYTHON) $(VENV)

# From outside the checkout, where pyenv would refuse to run for want of the version in .python-version.
$(UV):
	cd / && python3 -m venv "$(CURDIR)/$(TOOLS)"
	$(TOOLS)/bin/python -m pip install --quiet --disable-pip-version-check uv

java:
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version >/dev/null 2>&1 || { \
	echo "Spark needs Java 17 or 21: run 'sudo apt-get install default-jre-headless' (macOS: 'brew install --cask temurin@17'), or correct JAVA_HOME." >&2; \
	exit 1; }

javac:
	@command -v javac >/dev/null || $(call APT_INSTALL,default-jdk-headless)

postgresql:
	@command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || \
	$(call APT_INSTALL,postgresql)
