# One set of build flags everywhere: each other set compiles the Temporal server again, which takes minutes.
export CGO_ENABLED := 0

# The seed of the property tests; 0 picks a new one.
SEED ?= 1

.PHONY: build etcd-image demo test bench lint

build:
	go build -o bin/ ./cmd/...

etcd-image:
	go -C deploy/etcd-image build -buildvcs=false -o ../../bin/etcd-image/etcd go.etcd.io/etcd/server/v3
	go -C deploy/etcd-image build -buildvcs=false -o ../../bin/etcd-image/etcdctl go.etcd.io/etcd/etcdctl/v3

demo: build etcd-image
	@sh examples/demo.sh

# The end-to-end tests run the programs in bin/, which Go's test cache knows nothing of.
test: build etcd-image
	@: >bin/skipped-tests
	CARAVAN_TEST_SKIPS="$(CURDIR)/bin/skipped-tests" RAPID_SEED=$(SEED) go test -count=1 -timeout 40m -parallel 4 $(TESTFLAGS) ./...
	@cat bin/skipped-tests

bench: build etcd-image
	go test -run '^$$' -bench . -benchtime 5x -timeout 40m -p 1 $(TESTFLAGS) ./internal/e2e ./internal/store

lint:
	go -C tools build -o ../bin/tools/ tool
	go vet ./...
	bin/tools/golangci-lint run
	bin/tools/workflowcheck -config tools/workflowcheck.yaml ./...
