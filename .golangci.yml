version: "2"

run:
  # A second run waits for the first instead of failing.
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kongrant/kongrant]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - gocyclo
    - gosec
    - intrange
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  settings:
    gocyclo:
      min-complexity: 20
    lll:
      line-length: 160
    nolintlint:
      allow-unused: true
      require-explanation: true
      require-specific: true
    gosec:
      excludes:
        - G104 # unchecked errors are errcheck's job
        - G304 # reading the files that a user names is what the command is for
    depguard:
      rules:
        # Translation is a pure function. Imports point toward it, never out of it.
        pure-core:
          files:
            - "**/pkg/apis/**"
            - "**/pkg/findings/**"
            - "**/pkg/grants/**"
            - "**/pkg/relations/**"
            - "**/internal/analysis/**"
            - "**/internal/annotations/**"
            - "**/internal/kongspec/**"
            - "**/internal/lazy/**"
            - "**/internal/limits/**"
            - "**/internal/phrase/**"
            - "**/internal/settings/**"
            - "**/internal/pluginschema/**"
            - "**/internal/store/**"
            - "**/internal/yamlline/**"
            - "**/internal/dataplane/**"
            - "!**/internal/dataplane/adminapi/**"
            - "!**/internal/dataplane/push/**"
            - "!**/internal/dataplane/rejection/**"
            - "!**/internal/dataplane/reload/**"
            - "!**/internal/dataplane/rollout/**"
            - "!$test"
          deny:
            - {pkg: k8s.io/client-go, desc: the core reads a snapshot and never a cluster}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the core reads a snapshot and never a cluster}
            - {pkg: net/http, desc: the core does no I/O}
            - {pkg: os, desc: the core does no I/O}
            - {pkg: github.com/spf13/cobra, desc: flags belong in internal/cli}
            - {pkg: github.com/kongrant/kongrant/internal/admission, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/internal/cli, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/internal/cluster, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/internal/controller, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/internal/dataplane/adminapi, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/internal/dataplane/rejection, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/internal/dataplane/reload, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/internal/dataplane/rollout, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/internal/dataplane/push, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/internal/manifest, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/internal/kustomize, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/internal/report, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/internal/repository, desc: the core imports no outer package}
            - {pkg: github.com/kongrant/kongrant/pkg/kongrant, desc: the core imports no outer package}
        # The stages of a translation, from the leaves up. Only package translator knows them all.
        model:
          list-mode: lax
          files:
            - "**/internal/dataplane/kongstate/**"
            - "**/internal/dataplane/chain/**"
            - "**/internal/dataplane/stage/**"
            - "**/internal/dataplane/routing/**"
            - "!$test"
          allow:
            - github.com/kongrant/kongrant/internal/dataplane/kongstate
          deny:
            - {pkg: github.com/kongrant/kongrant/internal/dataplane, desc: what the stages share depends on the model only}
            - {pkg: github.com/kongrant/kongrant/internal/analysis, desc: analysis reads a finished translation}
        # These turn objects into entities.
        front-ends:
          list-mode: lax
          files:
            - "**/internal/dataplane/claims/**"
            - "**/internal/dataplane/tls/**"
            - "**/internal/dataplane/backends/**"
            - "**/internal/dataplane/routesettings/**"
            - "**/internal/dataplane/ingress/**"
            - "**/internal/dataplane/gatewayapi/**"
            - "**/internal/dataplane/gatewayroutes/**"
            - "**/internal/dataplane/entities/**"
            - "**/internal/dataplane/consumers/**"
            - "**/internal/dataplane/vaults/**"
            - "!$test"
          allow:
            - github.com/kongrant/kongrant/internal/dataplane/kongstate
            - github.com/kongrant/kongrant/internal/dataplane/stage
            - github.com/kongrant/kongrant/internal/dataplane/claims
            - github.com/kongrant/kongrant/internal/dataplane/policy
            - github.com/kongrant/kongrant/internal/dataplane/untrusted
            - github.com/kongrant/kongrant/internal/dataplane/tls
            - github.com/kongrant/kongrant/internal/dataplane/backends
            - github.com/kongrant/kongrant/internal/dataplane/routesettings
            - github.com/kongrant/kongrant/internal/dataplane/gatewayapi
          deny:
            - {pkg: github.com/kongrant/kongrant/internal/dataplane, desc: a front end knows no later stage}
            - {pkg: github.com/kongrant/kongrant/internal/analysis, desc: analysis reads a finished translation}
        # These work on entities, whatever kind of object made them.
        plugins:
          list-mode: lax
          files:
            - "**/internal/dataplane/plugins/**"
            - "**/internal/dataplane/boundary/**"
            - "**/internal/dataplane/enforce/**"
            - "!$test"
          allow:
            - github.com/kongrant/kongrant/internal/dataplane/kongstate
            - github.com/kongrant/kongrant/internal/dataplane/stage
            - github.com/kongrant/kongrant/internal/dataplane/claims
            - github.com/kongrant/kongrant/internal/dataplane/policy
            - github.com/kongrant/kongrant/internal/dataplane/untrusted
            - github.com/kongrant/kongrant/internal/dataplane/chain
            - github.com/kongrant/kongrant/internal/dataplane/plugins
            - github.com/kongrant/kongrant/internal/dataplane/routing
          deny:
            - {pkg: github.com/kongrant/kongrant/internal/dataplane, desc: a later stage knows no front end}
            - {pkg: github.com/kongrant/kongrant/internal/analysis, desc: analysis reads a finished translation}
        product:
          files: ["**/cmd/**", "**/internal/**", "**/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/kongrant/kongrant/test, desc: test helpers stay out of the product}

  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests run programs, share files with them, hold made-up secrets and use seeded randomness.
      - path: (_test\.go$|^test/)
        linters: [gosec]
        text: G(101|107|115|204|30[1-6]|40[24]|70[2-4])
      # Tests misspell on purpose.
      - path: _test\.go$
        linters: [misspell]
      # options.Target.Flavor says whose flavor it is.
      - linters: [staticcheck]
        text: 'QF1008: .* "Target"'
