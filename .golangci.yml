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
        reports-stand-alone:
          files: ["**/reports/**"]
          deny:
            - {pkg: k8s.io, desc: a report is read without a cluster}
            - {pkg: github.com/haruspex/haruspex/framework, desc: imports point the other way}
            - {pkg: github.com/haruspex/haruspex/suites, desc: imports point the other way}
        framework-knows-no-claim:
          files: ["**/framework/**"]
          deny:
            - {pkg: github.com/haruspex/haruspex/suites, desc: imports point the other way}
            - {pkg: github.com/haruspex/haruspex/exploits, desc: imports point the other way}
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
