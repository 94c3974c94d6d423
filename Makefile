# Every target compiles with the same settings, so that all share one build cache.
export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FUZZTIME ?= 30s
MODULES := $(dir $(shell find . -name go.mod -not -path '*/node_modules/*' | sort))
BINARY := $(CURDIR)/bin/tailwater

# each_module runs a command in every Go module, and fails afterwards if it failed in any.
each_module = status=0; for module in $(MODULES); do (cd $$module && $(1)) || status=1; done; exit $$status

.PHONY: build dist tools test lint demo fuzz soak

build:
	go build -ldflags '-s -w -X main.version=$(VERSION)' -o '$(BINARY)' ./cmd/tailwater

# TARGETS narrows it, as in `make dist TARGETS=linux/amd64`.
dist: build
	TAILWATER='$(BINARY)' scripts/dist '$(VERSION)' $(TARGETS)

tools:
	scripts/install-tools

# Vetting is left to `make lint`: `go test` would analyse every dependency a second time.
test: build tools
	$(call each_module,TAILWATER='$(BINARY)' go test -vet=off -timeout 25m ./...)

lint:
	scripts/install-tools lint
	@files=$$(gofmt -l .) && test -z "$$files" || { echo "Not formatted: $$files"; exit 1; }
	lint=$$(scripts/install-tools --path lint golangci-lint) || exit; $(call each_module,"$$lint" run ./...)
	$(call each_module,go vet ./...)

demo: build
	@TAILWATER='$(BINARY)' scripts/demo

fuzz:
	scripts/fuzz $(FUZZTIME)

soak: build tools
	TAILWATER='$(BINARY)' TAILWATER_SOAK=1 go test -vet=off -count=1 -timeout 6h ./e2e
