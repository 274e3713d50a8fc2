PYTHON ?= python3
# The release that the tests run on. It goes in first, so that TORCH can name another build.
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: benchmark test test-cluster test-dft test-models docs lint calibrations timings install

benchmark: install
	$(BIN)/aiida-lupine benchmark --models auto --out results

test: install
	$(BIN)/pytest -n 2 --dist loadfile

# Needs micromamba, mamba or conda, for Quantum ESPRESSO and SSSP.
test-dft: install
	tests/dft/install.sh
	$(BIN)/pytest tests/dft

# Needs the same, and Debian and root.
test-cluster: install
	tests/dft/install.sh
	tests/cluster/install.sh
	$(BIN)/pytest -s tests/cluster

# MACE and MatterSim, each in an environment of its own.
test-models: install
	tests/own_environments/install.sh $(BIN)/python .venv/models
	AIIDA_LUPINE_TEST_ENVIRONMENTS=.venv/models $(BIN)/pytest tests/own_environments

# Builds build/html/docs/index.html, then runs the manual's examples. One page needs what test-dft does.
docs: install
	$(BIN)/sphinx-build -W --keep-going -E -c docs -d build/doctrees . build/html
	tests/dft/install.sh
	$(BIN)/pytest -n 2 tests/docs

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Rebuilds the calibrations that come with the package.
calibrations: install
	for model in nequix-oam-1 offline; do \
		$(BIN)/aiida-lupine calibrate --model $$model --out results/$$model; \
		$(BIN)/python -m aiida_lupine.readers.shipped results/$$model/calibration.json || exit; \
	done

timings: install
	$(BIN)/python -m benchmarks

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable ".[offline,dft,docs,dev]"
	touch $@
