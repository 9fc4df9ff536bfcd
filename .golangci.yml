version: "2"
run:
  build-tags: [integration]
linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - lll
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        # Each rule names a layer, and keeps it from all that lies below. docs/architecture.md shows the order.
        suites:
          files: ["**/{framework,internal,reports,fixtures}/**", "!**/suites/**", "!$test"]
          deny:
            - {pkg: github.com/haruspex/haruspex/suites, desc: imports point down}
            - {pkg: github.com/haruspex/haruspex/exploits, desc: imports point down}
            - {pkg: github.com/haruspex/haruspex/perf, desc: imports point down}
        cli:
          files: ["**/{framework,internal,suites,exploits,perf}/**", "!**/{cli,gotest}/**", "!$test"]
          deny:
            - {pkg: github.com/haruspex/haruspex/internal/cli, desc: imports point down}
            - {pkg: github.com/haruspex/haruspex/framework/cli, desc: imports point down}
            - {pkg: github.com/haruspex/haruspex/framework/gotest, desc: imports point down}
        check:
          files: ["$all", "!**/internal/{cli,check}/**", "!$test"]
          deny:
            - {pkg: github.com/haruspex/haruspex/internal/check, desc: imports point down}
        run:
          files: ["$all", "!**/internal/{cli,check,run}/**", "!$test"]
          deny:
            - {pkg: github.com/haruspex/haruspex/internal/run, desc: imports point down}
        target:
          files: ["$all", "!**/internal/{cli,check,run,target}/**", "!**/hack/**", "!$test"]
          deny:
            - {pkg: github.com/haruspex/haruspex/internal/target, desc: imports point down}
        addon:
          files: ["$all", "!**/internal/{cli,check,run,target,addon}/**", "!**/hack/**", "!$test"]
          deny:
            - {pkg: github.com/haruspex/haruspex/internal/addon, desc: imports point down}
        claims:
          files: ["**/internal/{cluster,images,session,host,kube,manifest,protocol}/**", "**/fixtures/**", "!$test"]
          deny:
            - {pkg: github.com/haruspex/haruspex/framework, desc: imports point down}
            - {pkg: github.com/haruspex/haruspex/internal/catalog, desc: imports point down}
            - {pkg: github.com/haruspex/haruspex/internal/testbed, desc: imports point down}
          list-mode: lax
          allow: [github.com/haruspex/haruspex/framework/pod,
            github.com/haruspex/haruspex/framework/probe]
        clusters:
          files: ["**/internal/{host,kube,manifest,protocol}/**", "!$test"]
          deny:
            - {pkg: github.com/haruspex/haruspex/internal/cluster, desc: imports point down}
            - {pkg: github.com/haruspex/haruspex/internal/images, desc: imports point down}
            - {pkg: github.com/haruspex/haruspex/internal/session, desc: imports point down}
        hosts:
          files: ["**/reports/**", "**/internal/{report,text,exit,timescale,median}/**", "!$test"]
          deny:
            - {pkg: github.com/haruspex/haruspex, desc: imports point down}
            - {pkg: k8s.io, desc: a report is read without a cluster}
          list-mode: lax
          allow:
            - github.com/haruspex/haruspex/reports
            - github.com/haruspex/haruspex/internal/report
            - github.com/haruspex/haruspex/internal/text
            - github.com/haruspex/haruspex/internal/exit
            - github.com/haruspex/haruspex/internal/timescale
            - github.com/haruspex/haruspex/internal/median
    errcheck:
      # Writes to the terminal, and closing what was only read.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*os.File).Close
        - (net.Conn).Close
        - (*os.Root).Close
        - (*github.com/gofrs/flock.Flock).Close
    forbidigo:
      forbid:
        - {pattern: '^time\.Sleep$', msg: wait on a condition with a deadline}
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowedPackages: [github.com/onsi/gomega, github.com/haruspex/haruspex/framework/match]
  exclusions:
    rules:
      # Claims register themselves; their names are for their tests.
      - {path: ^suites/, linters: [unused], text: "^var "}
      - {linters: [errcheck], source: '^\s*defer os\.Remove(All)?\('}
      - {linters: [staticcheck], text: ST1001} # revive has the list of allowed dot imports
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/haruspex/haruspex]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
