# One set of build flags everywhere: each other set compiles the Temporal server again, which takes minutes.
export CGO_ENABLED := 0
# The tags leave out Kubernetes' client and gRPC's xDS, which the Temporal server has for features that Caravan does not use.
TAGS := -tags=release,disable_grpc_modules
# `make build STRIP=` keeps the symbols and the debug information, for a profiler or a debugger.
STRIP := -gcflags=all=-dwarf=false -ldflags=-s
export GOFLAGS := $(shell go env GOFLAGS) $(TAGS) $(STRIP)

# The seed of the property tests; 0 picks a new one.
SEED ?= 1
BENCH ?= .
ROUNDS ?= 500
# How many scenes of the fault campaign play at once.
LANES ?= 3
FUZZ ?= .
FUZZTIME ?= 5m
AGENTS ?= bin
ETCD_IMAGE ?= $(CURDIR)/bin/etcd-image

.PHONY: build agents etcd-image dist demo check test bench chaos fuzz lint lint-scripts

build:
	go build -o bin/ ./cmd/...

# What the ssh provider installs on hosts of each architecture.
agents:
	for arch in amd64 arm64; do GOOS=linux GOARCH=$$arch go build -o "$(AGENTS)/caravan-agent-linux-$$arch" ./cmd/caravan-agent || exit; done

etcd-image:
	go -C deploy/etcd-image build -buildvcs=false -o "$(ETCD_IMAGE)/etcd" go.etcd.io/etcd/server/v3
	go -C deploy/etcd-image build -buildvcs=false -o "$(ETCD_IMAGE)/etcdctl" go.etcd.io/etcd/etcdctl/v3
	go -C deploy/etcd-image build -buildvcs=false -o "$(ETCD_IMAGE)/etcdutl" go.etcd.io/etcd/etcdutl/v3

# Each architecture but this machine's compiles the Temporal server again: make dist ARCHS='amd64 arm64'
dist:
	sh deploy/dist.sh $(ARCHS)

demo: build etcd-image
	@sh examples/demo.sh

# The tests that start no server.
check:
	RAPID_SEED=$(SEED) go test -short $(TESTFLAGS) $$(go list ./... | grep -v -e /internal/e2e -e /cmd/ -e /embedded)

# The end-to-end tests run the programs in bin/, which Go's test cache knows nothing of.
test: build etcd-image
	@: >bin/skipped-tests
	CARAVAN_TEST_SKIPS="$(CURDIR)/bin/skipped-tests" RAPID_SEED=$(SEED) go test -count=1 -timeout 1h -parallel 4 $(TESTFLAGS) ./...
	@cat bin/skipped-tests

bench: build etcd-image
	go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 4h -v ./internal/e2e
	go test -run '^$$' -bench '$(BENCH)' -timeout 20m -p 1 ./internal/store ./reactor/eval

chaos: build etcd-image
	CHAOS_ROUNDS=$(ROUNDS) CHAOS_SEED=$(SEED) CHAOS_SCENES='$(SCENES)' CHAOS_LANES=$(LANES) \
		go test -run '^TestChaos$$' -count=1 -timeout 12h -v ./internal/e2e

# Runs each fuzz test whose name matches, one after the other. An input that fails is kept in the package's testdata.
fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | sed 's|/[^/]*:func | |' | grep -e '$(FUZZ)' | while read -r dir name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x $(TESTFLAGS) "./$$dir" || exit; \
	done

lint:
	go -C tools build -o ../bin/tools/ tool
	go vet ./...
	bin/tools/golangci-lint run
	bin/tools/workflowcheck -config tools/workflowcheck.yaml ./...
	bin/tools/deadcode -test ./... >bin/dead-code
	@! grep . bin/dead-code

PGCTL := internal/plugin/postgresql/node

# The plugins' scripts are run by sh, some after others that set their variables. What a release has frozen is left as it is.
lint-scripts:
	git ls-files 'internal/plugin/*.sh' | xargs shellcheck --severity=warning --shell=sh --exclude=SC2154
	git ls-files .ci/run '*.sh' $(PGCTL)/bin ':!internal/plugin/*.sh' | xargs shellcheck --severity=warning --exclude=SC2148
	eslint --config tools/eslint.config.mjs worker/dashboard/static
	tsc --noEmit --allowJs --checkJs --strict --target es2022 --module es2022 --typeRoots /dev/null worker/dashboard/static/*.js
	git ls-files '*.py' ':!promises' | xargs ruff check --no-cache --config tools/ruff.toml
	mypy --strict --ignore-missing-imports --cache-dir /dev/null examples/plugins/*.py $(PGCTL)/lib/*.py $(PGCTL)/lib/pgctl/*.py
	mypy --strict --allow-subclassing-any --ignore-missing-imports --cache-dir /dev/null internal/testkit/testcloud/services/*.py
