name: Test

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
        runner: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Without tmux, the tests of flows are skipped. Ubuntu's image has it.
      - name: Install tmux
        if: runner.os == 'macOS'
        run: brew install tmux
      - name: Test
        run: |
          rustup toolchain install stable --profile minimal
          cargo +stable test --locked
