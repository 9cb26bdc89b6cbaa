# `make test PKG=./grid/...` narrows test, race, test-cluster, stress and lint to some packages.
PKG ?= ./...

.PHONY: test race test-cluster stress lint cross bench bench-gpu bench-binaries

# Needs only Go. Tests that need more are skipped, and listed with the reason.
test:
	@go run ./internal/testenv/gotest $(PKG)

# The race detector needs a C compiler.
race:
	@go run ./internal/testenv/gotest -race -timeout 20m $(PKG)

# Tests against real launchers and networks, in the packages that have some. They need root, and the
# Debian packages that .ci/run installs.
test-cluster:
	@go run ./internal/testenv/gotest -tags cluster -timeout 15m -p 1 $(or $(CLUSTER_PKG),$(error $(PKG) has no cluster tests))

# The packages whose test files change with the tag.
LIST_TESTS = go list -e -f '{{.ImportPath}} {{.TestGoFiles}} {{.XTestGoFiles}}'
CLUSTER_PKG = $(shell { $(LIST_TESTS) $(PKG); $(LIST_TESTS) -tags cluster $(PKG); } | sort | uniq -u | cut -d' ' -f1 | uniq)

# Long and large tests, one package at a time.
stress:
	@go run ./internal/testenv/gotest -tags stress -timeout 3h -p 1 $(PKG)

lint:
	@unformatted=$$(gofmt -l $(patsubst %/...,%,$(PKG))) && test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	@linter=$$(go -C .ci/tools tool -n golangci-lint) && "$$linter" run $(PKG)

cross:
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build ./...

bench:
	go run ./bench/cmd/bench

# A GPU machine may have no Go: run `make bench-binaries` elsewhere, and bring bin/ along.
bench-gpu: $(if $(shell command -v go),bench-binaries)
	bin/bench --gpu

bench-binaries:
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o bin/ ./cmd/celer ./examples/... ./bench/cmd/...
