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
        shipped:
          files: ["$all", "!${config-path}/internal/dev/**", "!$test"]
          deny:
            - pkg: github.com/formation-sdk/formation/internal/dev/
              desc: only tests and development tools may import it
        # Imports point one way: controllers, then builders, resources, formation and status.
        sdk:
          files:
            - "${config-path}/{status,formation,resources,builders}/**"
            - "!$test"
          deny:
            - pkg: github.com/formation-sdk/formation/controllers
              desc: the controllers are users of the SDK
        controllers:
          files: ["${config-path}/controllers/**", "!$test"]
          deny:
            - pkg: github.com/formation-sdk/formation/internal/
              desc: the controllers use only the public SDK
        status:
          files: ["**/status/*.go", "**/builders/config/*.go", "!$test"]
          deny:
            - pkg: sigs.k8s.io/controller-runtime
              desc: API packages import this one, and must stay light
            - pkg: github.com/formation-sdk/formation/formation
              desc: imports point only upwards
        engine:
          files:
            - "${config-path}/formation/*.go"
            - "${config-path}/formation/internal/**"
            - "!$test"
          list-mode: lax # what is not denied is allowed, and the longer match wins
          allow:
            - github.com/formation-sdk/formation/internal/convert$
            - github.com/formation-sdk/formation/internal/kinds$
            - github.com/formation-sdk/formation/internal/manifest$
            - github.com/formation-sdk/formation/internal/podupdate$
          deny:
            - pkg: github.com/formation-sdk/formation/internal/
              desc: these packages may import the engine, so the engine imports only internal/convert, internal/kinds, internal/manifest and internal/podupdate
            - pkg: github.com/formation-sdk/formation/resources
              desc: imports point only upwards
            - pkg: github.com/formation-sdk/formation/builders
              desc: imports point only upwards
        below-the-engine:
          files:
            - "${config-path}/internal/convert/**"
            - "${config-path}/internal/kinds/**"
            - "${config-path}/internal/manifest/**"
            - "${config-path}/internal/podupdate/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/formation-sdk/formation/internal/kinds$
            - github.com/formation-sdk/formation/internal/manifest$
          deny:
            - pkg: github.com/formation-sdk/formation/
              desc: the engine imports this package, which must not lead back to it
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
