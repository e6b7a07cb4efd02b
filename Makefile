VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# Each tool is installed once, under a name that holds its version.
TOOLS = $(CURDIR)/.tools
GOLANGCI_LINT = $(TOOLS)/golangci-lint-v2.16.0
TEMPL = $(TOOLS)/templ-v0.3.1118
GOVULNCHECK = $(TOOLS)/govulncheck-v1.11.0

.PHONY: examples build run test lint bench chaos fuzz vuln generate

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

chaos: build
	go run ./cmd/onset/chaos $(CHAOS)

# Go fuzzes one target at a time.
FUZZ ?= -fuzztime 30s
fuzz:
	@grep -rHoE --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' cmd domain eventstore handlers http projections | while IFS=': ' read -r file _ name; do \
		echo "$$name"; go test -run '^$$' -fuzz "^$$name$$" $(FUZZ) "./$${file%/*}" || exit; \
	done

vuln: $(GOVULNCHECK)
	$(GOVULNCHECK) ./...

generate: $(TEMPL)
	$(TEMPL) generate

# Records the examples of the API's reference from a running node.
examples:
	go test ./cmd/onset/e2e/operations -run Tour -update

$(TOOLS)/golangci-lint-%:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*
	mv $(TOOLS)/golangci-lint $@

$(TOOLS)/templ-%:
	GOBIN=$(TOOLS) go install github.com/a-h/templ/cmd/templ@$*
	mv $(TOOLS)/templ $@

$(TOOLS)/govulncheck-%:
	GOBIN=$(TOOLS) go install golang.org/x/vuln/cmd/govulncheck@$*
	mv $(TOOLS)/govulncheck $@
