version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, revive, rowserrcheck, unconvert, unparam, usestdlibvars]
  settings:
    depguard:
      # Imports point one way: worker -> workflows, reactor -> activities -> service -> engine -> plan -> plugin -> cluster.
      rules:
        temporal-server:
          files: ["!**/internal/control/embedded/**"]
          deny:
            - {pkg: go.temporal.io/server, desc: it takes minutes to compile; only internal/control/embedded imports it}
        embedded:
          files: ["!**/cmd/caravan-worker/**"]
          deny:
            - {pkg: caravan/internal/control/embedded, desc: only cmd/caravan-worker links the Temporal server}
        small-programs:
          files: ["${base-path}/starter/**", "${base-path}/agent/**"]
          list-mode: lax
          allow: [caravan/internal/engine/reactors/cases]
          deny:
            - {pkg: go.temporal.io, desc: the CLI and the agent link no Temporal code}
            - {pkg: github.com/gophercloud, desc: only the worker calls a cloud}
            - {pkg: caravan/internal/service, desc: go through the API}
            - {pkg: caravan/internal/engine, desc: go through the API}
            - {pkg: caravan/internal/store, desc: go through the API}
        internal:
          files: ["${base-path}/internal/**", "!**/internal/control/embedded/**", "!**/internal/e2e/**"]
          deny:
            - {pkg: go.temporal.io, desc: domain packages know nothing of Temporal}
            - &activities {pkg: caravan/activities, desc: imports point the other way}
            - &workflows {pkg: caravan/workflows, desc: imports point the other way}
            - &reactor {pkg: caravan/reactor$, desc: imports point the other way}
            - &worker {pkg: caravan/worker, desc: imports point the other way}
        activities:
          files: ["${base-path}/activities/**"]
          deny: [*workflows, *reactor, *worker]
        workflows:
          files: ["${base-path}/workflows/**", "${base-path}/reactor/**", "!$test"]
          deny:
            - *worker
            - {pkg: caravan/internal/service, desc: side effects belong in activities}
            - {pkg: caravan/internal/engine, desc: side effects belong in activities}
            - {pkg: caravan/internal/store, desc: side effects belong in activities}
        front-ends:
          # api.go names the engine for the fields that the first release promised, and errors.go gives its errors a status.
          files: ["${base-path}/worker/api/**", "!**/api/api.go", "!**/api/errors.go", "!$test"]
          deny:
            - {pkg: caravan/internal/engine, desc: call the service}
            - {pkg: caravan/internal/store, desc: call the service}
            - {pkg: go.temporal.io, desc: call the service}
        service:
          files: ["${base-path}/internal/service/**"]
          deny:
            - {pkg: net/http, desc: the service knows no HTTP}
        below-service:
          files: ["${base-path}/internal/**", "!**/internal/service/**", "!**/internal/e2e/**", "!$test"]
          deny:
            - {pkg: caravan/internal/service, desc: imports point the other way}
        below-engine:
          files: ["${base-path}/internal/**", "!**/internal/service/**", "!**/internal/engine/**", "!**/internal/e2e/**", "!$test"]
          deny:
            - {pkg: caravan/internal/engine, desc: imports point the other way}
        below-run:
          files: ["${base-path}/internal/engine/*/**", "!**/engine/enginetest/**", "!$test"]
          deny:
            - {pkg: caravan/internal/engine/run, desc: "in the engine: run -> draft -> fleet, volumes -> changes"}
        below-draft:
          files: ["**/engine/fleet/**", "**/engine/volumes/**", "**/engine/changes/**", "!$test"]
          deny:
            - {pkg: caravan/internal/engine/draft, desc: "in the engine: run -> draft -> fleet, volumes -> changes"}
        changes:
          files: ["**/engine/changes/**", "!$test"]
          deny:
            - {pkg: caravan/internal/engine/fleet, desc: "in the engine: run -> draft -> fleet, volumes -> changes"}
            - {pkg: caravan/internal/engine/volumes, desc: "in the engine: run -> draft -> fleet, volumes -> changes"}
        pure:
          files: ["${base-path}/internal/plan/**", "${base-path}/internal/plugin/**", "${base-path}/internal/cluster/**", "!$test"]
          deny:
            - {pkg: caravan/internal/store, desc: plans and plugins touch nothing}
        below-plan:
          files: ["${base-path}/internal/plugin/**", "${base-path}/internal/cluster/**", "!**/plugin/conformance/**", "!$test"]
          deny:
            - {pkg: caravan/internal/plan, desc: imports point the other way}
        cluster:
          files: ["${base-path}/internal/cluster/**", "!$test"]
          deny:
            - {pkg: caravan/internal/plugin, desc: imports point the other way}
        formulas:
          files: ["${base-path}/reactor/eval/**", "${base-path}/reactor/formula/**"]
          deny:
            - {pkg: go.temporal.io, desc: the compiler and the evaluator are leaves that the CLI links too}
        sql:
          files: ["!**/internal/store/**"]
          deny:
            - {pkg: database/sql, desc: all SQL lives in internal/store}
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests misspell on purpose, and their helpers name what they act on even when it is always the same.
      - {path: _test\.go, linters: [misspell, unparam]}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
