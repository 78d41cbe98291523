name: Tests on Windows and macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  files-batches-and-commands:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep the line endings of stored samples
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12" # Slicer's
      - name: Install
        run: |
          python -m pip install "pip>=25.1"
          python -m pip install ".[bruker,cluster]" --group test
      - name: Run the installed command
        working-directory: ${{ runner.temp }}
        run: cordseg demo -o demo
      - name: Test
        run: python -m pytest Testing/io Testing/results Testing/batch Testing/cli Testing/test_workflow.py
