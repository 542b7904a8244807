IMAGE ?= etcd:latest
# The nodes' architecture.
ARCH  ?= $(shell go env GOARCH)

# Run by version, so that its dependencies stay out of go.mod.
CONTROLLER_GEN := go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0

.PHONY: help build test golden generate install run linux image push chart deploy uninstall

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "%-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/etcd
	go build -o bin/etcd ./cmd

# The first run on a machine installs a control plane, which can outlast the default timeout.
test: ## Check the golden files, and the contract on a local cluster
	go test -timeout 60m ./...

golden: ## Rewrite the golden files, after a change that you meant
	go test ./internal/controller -run 'Golden$$' -update

generate: ## Rewrite the deep copies and the CRDs, after a change in api/
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=config/crd

install: build ## Install the CRDs in the cluster of the current context
	bin/etcd manifests --crds | kubectl apply --server-side -f -
	bin/etcd manifests --crds | kubectl wait --for=condition=Established -f -

run: install ## Run the operator here, against that cluster
	bin/etcd run --zap-encoder=console

linux:
	CGO_ENABLED=0 GOOS=linux GOARCH=$(ARCH) go build -ldflags=-s -o bin/.linux/operator ./cmd

PACK = go run -C tools/image . -program ../../bin/.linux/operator -arch $(ARCH) -image $(IMAGE)

image: linux ## Write the image IMAGE to bin/image.tar, with no Docker
	$(PACK) -archive ../../bin/image.tar

push: linux ## Push the image IMAGE to its registry
	$(PACK)

chart: build ## Write a Helm chart for IMAGE to the folder chart
	bin/etcd manifests --image=$(IMAGE) --format=helm --output=chart

# The CRDs go first, so that a refused one leaves the running operator alone.
deploy: install ## Deploy IMAGE to the cluster of the current context
	bin/etcd manifests --image=$(IMAGE) | kubectl apply --server-side -f -

uninstall: build ## Remove the operator from that cluster, and leave its resources running
	bin/etcd uninstall
