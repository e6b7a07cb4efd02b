VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GOLANGCI_LINT_VERSION = v2.16.0
GOLANGCI_LINT = $(CURDIR)/.tools/golangci-lint-$(GOLANGCI_LINT_VERSION)

.PHONY: build run test lint bench

build:
	CGO_ENABLED=0 go build -ldflags "-X main.version=$(VERSION)" -o bin/onset ./cmd/onset

run: build
	bin/onset serve --demo

test:
	go test ./...
	go -C cmd/bench test ./...

lint: $(GOLANGCI_LINT)
	go vet ./...
	go -C cmd/bench vet ./...
	$(GOLANGCI_LINT) run
	cd cmd/bench && $(GOLANGCI_LINT) run

bench: build
	go -C cmd/bench build -o ../../bin/bench .
	bin/bench --onset bin/onset $(BENCH)

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/.tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv .tools/golangci-lint $@
