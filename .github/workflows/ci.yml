name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: make ${{ matrix.target }}, Python ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, test-dft, docs]
        python: ["3.11"]
        include:
          - { target: test, python: "3.12" }
          - { target: test, python: "3.13" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: mamba-org/setup-micromamba@v2
        if: matrix.target == 'test-dft' || matrix.target == 'docs'
      - run: make ${{ matrix.target }}

  cluster:
    name: make test-cluster
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container: python:3.11-bookworm # The test needs Debian's packages, and root.
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: make test-cluster
