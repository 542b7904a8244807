# Everything here needs only Go and make.

TOOLS := go tool -modfile=internal/tools/go.mod
APIS  := internal/testapi examples/minimal examples/embedded examples/webapp/api/v1alpha1

# For example: make test TESTFLAGS='-race -run Prune' PACKAGES=./formation
TESTFLAGS ?=
PACKAGES  ?= ./...

.PHONY: help demo test assets lint generate tidy

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "%-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Run the webapp operator on a local cluster, and show what it does
	@go run ./internal/demo

test: assets ## Run all tests, those on a real control plane included
	go test -timeout 30m $(TESTFLAGS) $(PACKAGES)

assets: ## Install the control plane's binaries, unless they are there
	@go run ./internal/assets/install

lint: ## Run golangci-lint on all code, tests too
	$${GOLANGCI_LINT:-golangci-lint} run ./...

generate: ## Regenerate deep copies and CRDs
	$(TOOLS) controller-gen object paths=./status/... paths=./builders/config/... $(APIS:%=paths=./%)
	for api in $(APIS); do $(TOOLS) controller-gen crd paths=./$$api output:crd:dir=$$api || exit; done
	$(TOOLS) controller-gen object crd:maxDescLen=0 paths=./builders/internal/testapp output:crd:dir=builders/internal/testapp

tidy: ## Tidy every go.mod
	go mod tidy
	cd internal/tools && go mod tidy
