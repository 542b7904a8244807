version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        everywhere:
          deny:
            - pkg: k8s.io/kubernetes
              desc: it is not a library
            - pkg: sigs.k8s.io/controller-runtime/pkg/client/fake
              desc: test against the local cluster
        # Among status, formation, resources and builders, imports point only upwards.
        status:
          files: ["**/status/*.go", "**/builders/config/*.go", "!$test"]
          deny:
            - pkg: sigs.k8s.io/controller-runtime
              desc: API packages import this one, and must stay light
            - pkg: github.com/formation-sdk/formation/formation
              desc: imports point only upwards
        formation:
          files: ["${config-path}/formation/*.go", "!$test"]
          deny:
            - pkg: github.com/formation-sdk/formation/resources
              desc: imports point only upwards
            - pkg: github.com/formation-sdk/formation/builders
              desc: imports point only upwards
        resources:
          files: ["**/resources/*.go", "!$test"]
          deny:
            - pkg: github.com/formation-sdk/formation/builders
              desc: imports point only upwards
    forbidigo:
      forbid:
        - pattern: ^time\.Sleep$
          msg: wait for the condition
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: unreachable-code
        - name: var-naming
    staticcheck:
      checks: [all, -ST1000, -ST1003, -ST1005] # revive has the first two; errors start with a field's name
    usetesting:
      context-background: false # a cleanup runs after the test's own context has ended
  exclusions:
    rules:
      - path: formation/formationtest/eventually\.go
        linters: [forbidigo]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/formation-sdk/formation]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
