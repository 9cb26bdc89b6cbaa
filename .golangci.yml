version: "2"

run:
  build-tags: [stress, cluster]
  allow-serial-runners: true # wait for another run to finish

linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, misspell, unconvert]
  settings:
    staticcheck:
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
    depguard:
      rules:
        generators-are-pure:
          files: ["**/grid/*.go", "**/taskgraph/*.go", "**/cmdgraph/*.go", "**/instrgraph/*.go", "!$test"]
          deny:
            - {pkg: time, desc: graph generators have no clocks}
            - {pkg: net, desc: graph generators have no sockets}
            - {pkg: github.com/celer/celer/transport, desc: graph generators have no sockets}
        transport-knows-no-graphs:
          files: ["**/transport/*.go"]
          deny:
            - {pkg: github.com/celer/celer/taskgraph}
            - {pkg: github.com/celer/celer/cmdgraph}
            - {pkg: github.com/celer/celer/instrgraph}
        examples-are-as-users-write-them:
          files: ["**/examples/**", "!$test"]
          deny:
            - {pkg: github.com/celer/celer/internal, desc: users cannot import it}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [staticcheck], text: ST1001} # matchers read best without a package name

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
