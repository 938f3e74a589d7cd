name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.steps }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        steps: [lint imports cross, tests, servers, adoption]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # `go get` reads the history
      - uses: actions/setup-go@v5
        with:
          go-version: 1.26.x
          cache-dependency-path: "**/go.sum"
      - if: matrix.steps == 'servers' || contains(matrix.steps, 'lint')
        uses: mamba-org/setup-micromamba@v2
      - run: .ci/run ${{ matrix.steps }}
