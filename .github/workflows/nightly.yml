# It takes the secret HARUSPEX_SIGNING_KEY and the variable HARUSPEX_PUBLIC_KEY; see docs/ci.md.
name: Nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: nightly
jobs:
  claims:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.35", "1.36", "1.37"]
        profile: [full, chaos]
        shard: [1, 2]
        include:
          - {kubernetes: "1.35", cluster: "--k8s-version 1.35"}
          - {kubernetes: "1.36", cluster: "--k8s-version 1.36"}
          - {kubernetes: "1.37", cluster: "--k8s-version 1.37"}
          - {kubernetes: 1.36-cilium, profile: full, shard: 1, cluster: "--k8s-version 1.36 --network cilium"}
          - {kubernetes: 1.36-cilium, profile: full, shard: 2, cluster: "--k8s-version 1.36 --network cilium"}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./
        with:
          profile: ${{ matrix.profile }}
          args: ${{ matrix.cluster }} --shard ${{ matrix.shard }}/2
          signing-key: ${{ secrets.HARUSPEX_SIGNING_KEY }}
          artifact: ${{ matrix.kubernetes }}-${{ matrix.profile }}-shard-${{ matrix.shard }}
  multicluster:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: make e2e-multicluster
  publish:
    needs: claims
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions: {contents: read, actions: read, pages: write, id-token: write}
    environment: github-pages
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - uses: actions/download-artifact@v5
        with: {pattern: "*-shard-*", path: tonight}
      - name: Get the last night's history
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          last=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=history" \
            --jq '[.artifacts[] | select(.expired | not) | .workflow_run | select(.head_repository_id == .repository_id) | .id | select(. < (env.GITHUB_RUN_ID | tonumber))] | max // empty')
          [ -z "$last" ] || gh run download "$last" --name history --dir before
      - run: make build
      - name: Publish, and compare with the last night
        env:
          PUBLIC_KEY: ${{ vars.HARUSPEX_PUBLIC_KEY }}
        run: |
          printf '%s\n' "$PUBLIC_KEY" >trusted.pub
          hack/nightly.sh bin/haruspex trusted.pub tonight before after
      # A night with a regression is published too.
      - if: ${{ !cancelled() && hashFiles('after/site/index.html') != '' }}
        uses: actions/upload-artifact@v4
        with: {name: history, path: after, overwrite: true}
      - if: ${{ !cancelled() && hashFiles('after/site/index.html') != '' }}
        uses: actions/upload-pages-artifact@v4
        with: {path: after/site}
      - if: ${{ !cancelled() && hashFiles('after/site/index.html') != '' }}
        uses: actions/deploy-pages@v4
