# Everything here needs only Go and make.

TOOLS := go tool -modfile=internal/dev/tools/go.mod
APIS  := internal/dev/testapi examples/minimal examples/embedded examples/webapp/api/v1alpha1
MODULES := internal/dev/tools internal/dev/peers internal/dev/bench internal/dev/e2e examples/etcd examples/etcd/tools/image
CONTROLLERS_API := controllers/api/v1alpha1

# For example: make test TESTFLAGS='-race -run Prune' PACKAGES=./formation
TESTFLAGS ?=
PACKAGES  ?= ./...

# Only make e2e runs on a cluster that the user has named.
unexport FORMATION_KUBECONFIG

.PHONY: help demo short test e2e soak histories planted fuzz bench assets lint apidiff apirecord generate tidy

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "%-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Run the webapp operator on a local cluster, and show what it does
	@go run ./internal/dev/demo

short: ## Run the tests that need no control plane
	go test -short $(TESTFLAGS) $(PACKAGES)

# With RACE=1 the race detector watches the engine's tests, and the soak, which runs every controller.
RACING = $(if $(RACE),$(shell go list ./formation/... ./internal/dev/soak))
# .ci/run vets everything already, and the race runtime would sleep a second at each exit.
TEST = GORACE="atexit_sleep_ms=0 $$GORACE" go test -timeout 30m -vet=off $(TESTFLAGS)

test: assets ## Run all tests, those on a real control plane included
	@$(TEST) $(if $(RACE),$(filter-out $(RACING),$(shell go list $(PACKAGES))),$(PACKAGES))
	@$(if $(RACE),CGO_ENABLED=1 $(TEST) -race -exec 'env CGO_ENABLED=$(shell go env CGO_ENABLED)' $(RACING))
	$(if $(filter ./...,$(PACKAGES)),go test -C examples/etcd -vet=off $(TESTFLAGS) ./...)

# For example: make e2e FORMATION_KUBECONFIG=kind.kubeconfig FORMATION_LOAD_IMAGE='kind load image-archive'
e2e: ## Run the tests that need real nodes: as root on nodes of their own, or on FORMATION_KUBECONFIG's
	FORMATION_KUBECONFIG='$(if $(FORMATION_KUBECONFIG),$(abspath $(FORMATION_KUBECONFIG)))' \
		go test -C internal/dev/e2e -count=1 -p=1 -timeout 30m -vet=off $(TESTFLAGS) $(PACKAGES)

# For example: make soak SEEDS='7 8' ROUNDS=30 TESTFLAGS=-race
SEEDS  ?= 1 2 3
ROUNDS ?= 10
soak: assets ## Run all controllers under random edits and faults, for some minutes a seed
	@mkdir -p dist/soak
	for seed in $(SEEDS); do go test ./internal/dev/soak -v -timeout $$((30 + 5 * $(ROUNDS)))m -artifacts -outputdir '$(CURDIR)/dist/soak' $(TESTFLAGS) \
		-soak.seed $$seed -soak.rounds $(ROUNDS) -soak.quiet 5s || exit; done

# For example: make histories FIRST=17 COUNT=1 TESTFLAGS=-v
FIRST ?= 1
COUNT ?= 200
histories: assets ## Check that COUNT random histories each end as a first install does
	go test -C internal/dev/history -timeout 0 -history.seed $(FIRST) -history.count $(COUNT) $(TESTFLAGS)

planted: assets ## Measure how many planted bugs formationtest.Explore finds, and how soon
	go test ./internal/dev/planted -v -timeout 30m -planted.measure $(TESTFLAGS)

# With its own -fuzz flag, go test would first spend minutes on instrumenting all of client-go.
FUZZTIME ?= 1m
fuzz: ## Run each fuzz test for FUZZTIME
	grep -rE '^func Fuzz' --include='*_test.go' . | sed -E 's|/[^/]*:func ([A-Za-z0-9]+).*| \1|' | while read -r package name; do \
		go test $$package -v -timeout 0 -run '^$$' -gcflags=./...=-d=libfuzzer $(TESTFLAGS) -args -test.fuzz "^$$name\$$" \
		-test.fuzztime $(FUZZTIME) -test.fuzzminimizetime 100x -test.fuzzcachedir '$(CURDIR)/dist/fuzz' || exit; done

# For example: make bench BENCHFLAGS='-run daemonset -scale 10 -pairs 1'
bench: assets ## Measure the controllers and the engine against their peers, on an idle machine
	go run -C internal/dev/bench . $(BENCHFLAGS)
	$(if $(BENCHFLAGS),,go run -C internal/dev/bench . -run '^(parallel|daemonset|daemonset-update|bind)$$' -scale 10 -only ours -pairs 3)
	$(if $(BENCHFLAGS),,go test -C internal/dev/bench -run '^$$' -bench . -count 5)

assets: ## Install the control plane's binaries, unless they are there
	@go run ./internal/dev/installassets

lint: ## Run golangci-lint on all code, tests too
	$${GOLANGCI_LINT:-golangci-lint} run ./...
	for module in $(MODULES); do (cd $$module && $${GOLANGCI_LINT:-golangci-lint} run ./...) || exit; done

# The last release. Any other commit or tag will do: make apidiff BASE=main
BASE := 1dfd8d5
apidiff: ## Compare the public API with that of BASE, and fail on a break that is not listed and explained
	@go run -C internal/dev/tools ./apicheck '$(CURDIR)' '$(BASE)'

apirecord: ## Store the public API of BASE, so that apidiff needs no git history
	@go run -C internal/dev/tools ./apicheck -record '$(CURDIR)' '$(BASE)'

generate: ## Regenerate deep copies and CRDs
	$(TOOLS) controller-gen object paths=./status/... paths=./builders/config/... $(APIS:%=paths=./%)
	for api in $(APIS); do $(TOOLS) controller-gen crd paths=./$$api output:crd:dir=$$api || exit; done
	$(TOOLS) controller-gen object crd:maxDescLen=0 paths=./internal/dev/gadgets/... output:crd:dir=internal/dev/gadgets
	$(TOOLS) controller-gen object crd:maxDescLen=0 paths=./builders/internal/testapp output:crd:dir=builders/internal/testapp
	$(TOOLS) controller-gen object crd:generateEmbeddedObjectMeta=true paths=./$(CONTROLLERS_API) output:crd:dir=$(CONTROLLERS_API)
	generator=$$(go tool -n -modfile=internal/dev/tools/go.mod controller-gen) && $(MAKE) -C examples/etcd generate CONTROLLER_GEN="$$generator"
	go run ./internal/dev/shortencrds $(CONTROLLERS_API)/*.yaml

tidy: ## Tidy every go.mod
	go mod tidy
	for module in $(MODULES); do go -C $$module mod tidy || exit; done

# A tag, or else the commit as a Go pseudo-version. An archive has no history, so it has a .version.
VERSION = $(shell cat .version 2>/dev/null || { test -e .git && { git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null || \
	TZ=UTC git log -1 --no-show-signature --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=v0.0.0-%cd-%h; }; })
DIRTY = $(shell test -e .git && git status --porcelain | grep -q . && echo +dirty)

.PHONY: install dist

# The command finds the SDK by the path that it was compiled at, so that must not be trimmed.
install: ## Install the formation command, and the kubectl plugin, in Go's bin folder
	go install -trimpath=false -ldflags '-s -w -X main.version=$(VERSION)$(DIRTY)' ./cmd/formation
	@program=$$(go list -f '{{.Target}}' ./cmd/formation) && \
	ln -sf formation "$${program%/*}/kubectl-formation" && ln -sf formation "$${program%/*}/kubectl_complete-formation" && \
	echo "Installed $$program"

dist: ## Pack the last commit as dist/formation.tar.gz
	@test -e .git || { echo 'make dist needs a git checkout' >&2; exit 1; }
	@test -z '$(DIRTY)' || echo 'Uncommitted changes are left out.' >&2
	@mkdir -p dist && echo '$(VERSION)' > dist/.version
	git archive --prefix=formation/ --add-file=dist/.version -o dist/formation.tar.gz HEAD
	@rm dist/.version
