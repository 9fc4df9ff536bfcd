name: Pull request
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  make:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [test, lint, lint-workflows, e2e, e2e-foreign]
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      # Ubuntu's default keeps Chromium from starting its sandbox, for the test of report.html.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make ${{ matrix.target }}
      - if: ${{ always() && matrix.target == 'e2e' }}
        uses: actions/upload-artifact@v4
        with: {name: e2e, path: _artifacts}
