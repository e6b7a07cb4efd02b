VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
SOURCES = cmd domain eventstore handlers http projections

# Binaries are static, and hold no path of the machine that built them. Tests are
# built the same way, so that everything is compiled once.
export CGO_ENABLED = 0
export GOFLAGS += -trimpath

# Each tool is installed once, under a name that holds its version.
TOOLS = $(CURDIR)/.tools
LINTER_VERSION = 2.12.2
GOLANGCI_LINT = $(TOOLS)/golangci-lint-v$(LINTER_VERSION)
TEMPL = $(TOOLS)/templ-v0.3.1118
EASYJSON = $(TOOLS)/easyjson-v0.9.2
GOVULNCHECK = $(TOOLS)/govulncheck-v1.11.0
GO_LICENSES = $(TOOLS)/go-licenses-v2.0.1

# The TypeScript client needs npm. The Python client needs a Python with pip, flit_core, urllib3, ruff and mypy.
PYTHON ?= python3
NPM = npm --silent --prefer-offline --no-audit --no-fund
TYPESCRIPT_CLIENT = http/client/typescript
PYTHON_CLIENT = http/client/python
# The tests and the benchmark use the clients as a user would, installed from their packages into this folder.
CLIENTS = .tools/clients

# The linter's cache holds file paths, so two checkouts must not share one.
export GOLANGCI_LINT_CACHE = $(TOOLS)/lint-cache

.PHONY: build dist run test test-all test-race lint linter-version bench chaos model fuzz vuln generate examples
.PHONY: clients installed-clients lint-clients bench-clients client-types

build:
	go build -ldflags "-X main.version=$(VERSION)" -o bin/onset ./cmd/onset

# An archive for each platform, laid out as a clone is after `make build`. go-licenses saves the notices of the
# modules that the platform's binary contains, and fails on a licence that it does not know. It warns of each assembly
# file, so its log is shown only on a failure. The other notices are those of Go and of the embedded scripts.
dist: $(GO_LICENSES)
	rm -rf dist/onset-* dist/SHA256SUMS
	set -e; for platform in $(PLATFORMS); do \
		name=onset-$(VERSION)-$$platform; \
		licenses=dist/$$name/licenses; \
		export GOOS=$${platform%-*} GOARCH=$${platform#*-} GOROOT="$$(go env GOROOT)"; \
		go build -ldflags "-s -w -X main.version=$(VERSION)" -o dist/$$name/bin/onset ./cmd/onset; \
		log=$$($(GO_LICENSES) save ./cmd/onset --ignore $$(go list -m) --save_path $$licenses 2>&1) || { echo "$$log"; exit 1; }; \
		mkdir $$licenses/go && cp "$$GOROOT/LICENSE" $$licenses/go; \
		cp -R http/web/ui/assets/vendor/*-LICENSE http/api/reference/swagger-ui-* $$licenses; \
		cp -R $(wildcard *.md LICENSE*) docs examples dist/$$name; \
		chmod -R u+w,a+rX dist/$$name; \
		tar -C dist --owner=0 --group=0 --exclude=.env -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz > SHA256SUMS

# The packages of the TypeScript and Python clients.
clients: $(TYPESCRIPT_CLIENT)/node_modules
	rm -rf dist/clients && mkdir -p dist/clients
	cd $(TYPESCRIPT_CLIENT) && $(NPM) pack --pack-destination $(CURDIR)/dist/clients
	$(PYTHON) -m pip wheel --quiet --no-deps --no-build-isolation --no-index --wheel-dir dist/clients ./$(PYTHON_CLIENT)

$(TYPESCRIPT_CLIENT)/node_modules: $(TYPESCRIPT_CLIENT)/package-lock.json
	cd $(TYPESCRIPT_CLIENT) && $(NPM) ci --ignore-scripts
	touch $@

installed-clients: $(CLIENTS)/installed

# The conformance worker is compiled against the installed package, which checks the package's types too.
$(CLIENTS)/installed: $(wildcard $(TYPESCRIPT_CLIENT)/*.json $(TYPESCRIPT_CLIENT)/src/* $(PYTHON_CLIENT)/*.toml $(PYTHON_CLIENT)/src/*/*.py http/client/conformance/worker.*)
	$(MAKE) clients
	rm -rf $(CLIENTS)
	$(PYTHON) -m venv --without-pip --system-site-packages $(CLIENTS)
	$(CLIENTS)/bin/python -m pip install --quiet --no-index dist/clients/*.whl
	$(NPM) install --ignore-scripts --prefix $(CLIENTS) ./dist/clients/*.tgz
	cp http/client/conformance/worker.* $(CLIENTS)
	cd $(TYPESCRIPT_CLIENT) && npx tsc --ignoreConfig --strict --skipLibCheck --module nodenext --types node $(CURDIR)/$(CLIENTS)/worker.mts
	touch $@

run: build
	bin/onset serve --demo

# `make lint` does the vetting. Test binaries link faster without debug information.
TESTFLAGS = -vet=off -ldflags=-s

# An extra test is slow, or needs a program other than Go and PostgreSQL. See cmd/onset/extratest.
EXTRA = TestExtra_
EXTRA_PACKAGES = $(sort $(dir $(shell grep -rl --include='*_test.go' '^func $(EXTRA)' $(addprefix ./,$(SOURCES)))))

# Tests often wait, so two cores have room for four tests of each package.
test:
	go test $(TESTFLAGS) -parallel 4 -skip '^$(EXTRA)' ./...
	go -C cmd/bench test $(TESTFLAGS) ./...

test-all: test installed-clients
	ONSET_TEST_REQUIRE_PROGRAMS=1 go test $(TESTFLAGS) -run '^$(EXTRA)' $(EXTRA_PACKAGES)

# The race detector needs a C compiler, and compiles every package again.
RACE = CGO_ENABLED=1 go test -race -gcflags=all=-dwarf=false $(TESTFLAGS) -skip '^$(EXTRA)'
test-race:
	$(RACE) ./cmd/onset/e2e/core ./eventstore/... ./projections/... ./handlers/...
	$(RACE) ./cmd/onset/e2e/model -model.histories 128

# golangci-lint checks the types, and runs the checks of `go vet` among its own.
lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run
	cd cmd/bench && $(GOLANGCI_LINT) run

lint-clients: $(TYPESCRIPT_CLIENT)/node_modules
	cd $(TYPESCRIPT_CLIENT) && $(NPM) run lint
	cd $(PYTHON_CLIENT) && $(PYTHON) -m ruff check --config pyproject.toml . ../conformance
	cd $(PYTHON_CLIENT) && $(PYTHON) -m ruff format --config pyproject.toml --check . ../conformance
	cd $(PYTHON_CLIENT) && $(PYTHON) -m mypy src ../conformance

linter-version:
	@echo $(LINTER_VERSION)

bench: build
	go -C cmd/bench build -o ../../bin/bench .
	bin/bench --onset bin/onset $(BENCH)

bench-clients: installed-clients
	go build -o bin/conformance ./http/client/conformance
	$(MAKE) bench BENCH="--only clients --worker Go=bin/conformance --worker 'TypeScript=node $(CLIENTS)/worker.mjs' \
		--worker 'Python=$(CLIENTS)/bin/python $(CLIENTS)/worker.py' $(BENCH)"

chaos: build
	go run ./cmd/onset/chaos $(CHAOS)

MODEL ?= -model.histories 100000
model:
	go test -vet=off -count 1 -timeout 0 -v ./cmd/onset/e2e/model $(MODEL)

# Go fuzzes one target at a time.
FUZZ ?= -fuzztime 30s -fuzzminimizetime 10x
fuzz:
	@grep -rHoE --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' $(SOURCES) | while IFS=': ' read -r file _ name; do \
		echo "$$name"; go test -run '^$$' -fuzz "^$$name$$" $(FUZZ) "./$${file%/*}" || exit; \
	done

vuln: $(GOVULNCHECK)
	$(GOVULNCHECK) ./...

generate: $(TEMPL) $(EASYJSON)
	$(TEMPL) generate
	$(EASYJSON) -pkg -no_std_marshalers domain/record domain/run domain/trigger handlers/runner handlers/runops

# Records the examples of the API's reference from a running node.
examples:
	go test ./cmd/onset/e2e/operations -run Tour -update

# Writes the types of the TypeScript and Python clients from the OpenAPI document. It needs neither language.
client-types:
	go test $(TESTFLAGS) ./cmd/onset/e2e/operations -run TypesOfTheClients -update

$(TOOLS)/golangci-lint-%:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*
	mv $(TOOLS)/golangci-lint $@

$(TOOLS)/templ-%:
	GOBIN=$(TOOLS) go install github.com/a-h/templ/cmd/templ@$*
	mv $(TOOLS)/templ $@

$(TOOLS)/easyjson-%:
	GOBIN=$(TOOLS) go install github.com/mailru/easyjson/easyjson@$*
	mv $(TOOLS)/easyjson $@

$(TOOLS)/govulncheck-%:
	GOBIN=$(TOOLS) go install golang.org/x/vuln/cmd/govulncheck@$*
	mv $(TOOLS)/govulncheck $@

$(TOOLS)/go-licenses-%:
	GOBIN=$(TOOLS) go install github.com/google/go-licenses/v2@$*
	mv $(TOOLS)/go-licenses $@
