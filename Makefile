# Each target is complete from a fresh clone: it makes .venv and installs what it needs.
PYTHON ?= python3
SEED ?= 0
BIN := .venv/bin
STACKS := .venv-stacks/bin
EXTRAS := train,render,report,serve,dataset

.PHONY: demo docs test types pytest test-slow test-stacks benchmark

demo: .venv/.train  ## Train a policy, score it against depths 1-6, and save a learning curve.
	$(BIN)/oware train --seed $(SEED)

docs: .venv/.docs  ## The site, in docs/_build/html. SPHINXOPTS='-D nb_execution_mode=off' skips the tutorial's training.
	rm -rf docs/_build
	$(BIN)/sphinx-build --fail-on-warning $(SPHINXOPTS) --doctree-dir docs/_build/doctrees docs docs/_build/html

test: .venv/.test  ## Lint, imports, types, and the quick tests.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(MAKE) --no-print-directory --jobs 2 types pytest

types: .venv/.test
	$(BIN)/mypy

pytest: .venv/.test
	$(BIN)/pytest -n 2 --dist worksteal

test-slow: .venv/.test  ## Browsers, big tables, packaging, the site, and the kernels with bounds checking on.
	$(BIN)/pytest -n 2 --dist worksteal -m slow
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n 2 --dist worksteal $(KERNEL_TESTS) \
		-m 'not stacks and (not slow or slow(boundscheck=True))'

test-stacks: .venv-stacks/.installed  ## Ray, JAX, rl-zoo3, RLlib, Tianshou, TorchRL and d3rlpy.
	$(STACKS)/pytest -m stacks $$(grep -rl mark.stacks tests --include='test_*.py')

benchmark: .venv/.test  ## Speed beside OpenSpiel. Run it on an idle machine.
	$(BIN)/python scripts/benchmarks/environments.py
	$(BIN)/python scripts/benchmarks/scaling.py
	$(BIN)/python scripts/benchmarks/states.py
	$(BIN)/python scripts/benchmarks/searches.py
	$(BIN)/python scripts/benchmarks/policies.py

KERNEL_TESTS := tests/env/core tests/env/kernels tests/env/envs/test_vector.py tests/env/envs/test_batch.py tests/agents

.venv/.made .venv-stacks/.made:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet 'pip>=25.1'
	touch $@

.venv/.train: pyproject.toml constraints.txt | .venv/.made
	$(BIN)/pip install --constraint constraints.txt --editable '.[train]'
	touch $@

.venv/.docs: pyproject.toml constraints.txt | .venv/.made
	$(BIN)/pip install --constraint constraints.txt --editable '.[train,render]' --group docs
	touch $@

.venv/.test: pyproject.toml constraints.txt | .venv/.made
	$(BIN)/pip install --constraint constraints.txt --editable '.[$(EXTRAS)]' --group test
	touch $@

# Apart, because RLlib and Tianshou hold Gymnasium and filelock to older releases.
# d3rlpy pins Gymnasium 1.0.0, older than we support, and its `gym` would change how the other
# trainers run. So those go without their dependencies into a folder that only d3rlpy's test reads.
.venv-stacks/.installed: pyproject.toml constraints-stacks.txt | .venv-stacks/.made
	$(STACKS)/pip install --constraint constraints-stacks.txt --editable '.[dataset,jax,ray]' --group stacks
	$(STACKS)/pip install --constraint constraints-stacks.txt --no-deps --upgrade --target $(@D)/d3rlpy --group d3rlpy
	touch $@
