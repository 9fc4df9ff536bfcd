# For a runner of your own that is set up as docs/gpus.md says. No pull request starts it.
name: GPU
on:
  workflow_dispatch:
permissions:
  contents: read
concurrency: gpu
jobs:
  hami:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: make gpu-probe gpu-cluster
      - uses: ./
        with:
          args: --cluster haruspex-gpu --gpu hami --focus ^gpu/
          signing-key: ${{ secrets.HARUSPEX_SIGNING_KEY }}
          artifact: gpu
      - if: ${{ always() }}
        run: bin/haruspex cleanup && bin/haruspex cluster down haruspex-gpu
