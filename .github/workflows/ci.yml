name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      # The CPU build of torch, which is a fraction of the size.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/run

  # The install without extras: the rules, environments, records, agents, tables and the caches.
  core:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false # Stored samples are compared byte for byte.
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install --constraint constraints.txt . pytest hypothesis
      - run: oware evaluate ruthless --opponents easy --games 20
      # On Windows the one test left out would kill pytest with its signal.
      - run: >-
          pytest -k 'not test_ctrl_c_stops_long_work_and_leaves_nothing_wrong_behind'
          tests/env/core/test_game.py
          tests/env/core/test_rules.py
          tests/env/envs/test_batch.py
          tests/env/envs/test_vector.py
          tests/env/records
          tests/env/support/test_kernel_cache.py
          tests/env/support/test_memory.py
          tests/agents/players/test_minimax.py
          tests/agents/solver/test_solver.py
          tests/cli/test_streams.py
