# Needs Python 3.11 or later, make and a C++20 compiler. Everything else goes into .venv.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
UV := $(BIN)/uv
export PATH := $(BIN):$(PATH)

NATIVE_SOURCES := $(shell find native/src native/bindings native/CMakeLists.txt -type f)

.PHONY: setup
setup: .venv/.installed

$(UV):
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.dependencies: pyproject.toml | $(UV)
	$(UV) pip install --quiet --python $(BIN)/python --requirements pyproject.toml --group dev
	touch $@

# With no build isolation and a kept build folder, a C++ edit rebuilds in seconds.
.venv/.installed: .venv/.dependencies $(NATIVE_SOURCES)
	$(UV) pip install --quiet --python $(BIN)/python --no-deps --no-build-isolation \
		--reinstall-package veilseq --config-setting build-dir=build/python --editable .
	touch $@

# The tests get a network of their own, with loopback only.
.PHONY: test-k8s
test-k8s: setup
	tools=$$(.ci/install-k8s-tools) && VEILSEQ_K8S_TOOLS="$$tools" "$$tools/conda/bin/bwrap" \
		--dev-bind / / --unshare-net --die-with-parent $(BIN)/pytest tests/cluster $(PYTEST_FLAGS)
