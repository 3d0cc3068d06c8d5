# More targets go in mk/*.mk. A "## text" comment after a target lists it in `make help`.

GOLANGCI_LINT_VERSION  := 2.15.0
CONTROLLER_GEN_VERSION := 0.22.0
SETUP_ENVTEST_VERSION  := 0.25.3
KUBERNETES_VERSION     := 1.34

# Each tool's folder carries its version, so that a new pin installs it anew.
TOOLS          := $(CURDIR)/.tools
CONTROLLER_GEN ?= $(TOOLS)/controller-gen-$(CONTROLLER_GEN_VERSION)/controller-gen
SETUP_ENVTEST  ?= $(TOOLS)/setup-envtest-$(SETUP_ENVTEST_VERSION)/setup-envtest

# golangci-lint takes minutes to build, so the one on PATH is used if it is the pinned version.
ifeq ($(shell golangci-lint version --short 2>/dev/null),$(GOLANGCI_LINT_VERSION))
GOLANGCI_LINT ?= $(shell command -v golangci-lint)
endif
GOLANGCI_LINT ?= $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

# The folder with kube-apiserver and etcd, for the tests that need a cluster.
export KUBEBUILDER_ASSETS ?= $(TOOLS)/kubernetes-$(KUBERNETES_VERSION)/bin

# The tests would find these by themselves, but Go's test cache notices a new variable and not a new program.
export KONG_BIN     := $(or $(KONG_BIN),$(shell command -v kong))
export POSTGRES_BIN := $(or $(POSTGRES_BIN),$(lastword $(wildcard /usr/lib/postgresql/*/bin)))

# The alert rules' test is skipped without promtool: "make promtool" puts it here.
export PATH := $(PATH):$(TOOLS)/prometheus/usr/bin

# The packages that run goroutines of their own.
RACE_PACKAGES ?= $(patsubst %,./%/...,$(wildcard internal/store internal/manifest internal/dataplane/push \
	internal/dataplane/render internal/dataplane/stage internal/dataplane/translator internal/cluster internal/controller internal/admission))
# The controller's goroutines run only in integration tests. These few set most of them to work.
RACE_INTEGRATION ?= Revoking|SecretsAreFollowed|SlowGateway|RejectedObject|DiscoveredPodsGet|DeniedReferences

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X github.com/kongrant/kongrant/internal/version.Version=$(VERSION)'

.DEFAULT_GOAL := help
.PHONY: help build test properties validation plugin-fields test-race lint fmt golden-update generate promtool

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/kongrant, static and with its version
	$(GO_BUILD) -o bin/kongrant ./cmd/kongrant

test: | $(KUBEBUILDER_ASSETS) ## Run all tests, with the Kong on the PATH or in KONG_BIN, and count the skipped ones
	go run ./test/summary -timeout 15m $(TESTFLAGS) ./...

FIRST_SEED ?= $(shell date +%s)
# The packages whose tests take -seeds and -first-seed. In test/integration only two tests do.
PROPERTY_PACKAGES ?= $(filter-out ./test/integration/,$(sort $(dir $(shell grep -rl --include='*_test.go' 'test/seeds"' ./internal ./test))))
ON_FRESH_SEEDS = -timeout 0 -first-seed=$(FIRST_SEED) -seeds=$(or $(SEEDS),$(1)) $(TESTFLAGS)

properties: | $(KUBEBUILDER_ASSETS) ## Run the property tests on fresh seeds, SEEDS of them if given, and print a failing one
	go run ./test/summary $(PROPERTY_PACKAGES) $(call ON_FRESH_SEEDS,0)
	go run ./test/summary ./test/integration -run OpensWhatNoState $(call ON_FRESH_SEEDS,0)

validation: ## Compare what kongrant and Kong refuse, on 20 or SEEDS fresh seeds
	go run ./test/summary ./test/validation $(call ON_FRESH_SEEDS,20)

plugin-fields: ## Rewrite the bundled plugins' fields from KONG_BIN, run with PostgreSQL
	go test ./test/validation -count=1 -run TestBundledFieldsAreKongs -update

test-race: | $(KUBEBUILDER_ASSETS) ## Run the concurrent packages' tests under the race detector
	go test -race -vet=off $(TESTFLAGS) $(RACE_PACKAGES)
	go test -race -vet=off $(TESTFLAGS) ./test/integration -run '$(RACE_INTEGRATION)'

lint: | $(GOLANGCI_LINT) ## Run go vet and golangci-lint
	go vet ./...
	$(GOLANGCI_LINT) run

fmt: | $(GOLANGCI_LINT) ## Format the code and order its imports
	$(GOLANGCI_LINT) fmt

golden-update: ## Rewrite the expected output of test/golden
	go test ./test/golden -update

generate: | $(CONTROLLER_GEN) ## Regenerate the deep-copy methods in pkg/apis
	$(CONTROLLER_GEN) object paths=./pkg/apis/...

promtool: $(TOOLS)/prometheus/usr/bin/promtool ## Unpack promtool from Debian's package, for the alert rules' test

$(TOOLS)/prometheus/usr/bin/promtool:
	mkdir -p $(TOOLS)/prometheus && cd $(TOOLS)/prometheus && apt-get download -qq prometheus && \
		dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x ./usr/bin/promtool && rm prometheus_*.deb

$(TOOLS)/%/golangci-lint:
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)

$(TOOLS)/%/controller-gen:
	GOBIN=$(@D) go install sigs.k8s.io/controller-tools/cmd/controller-gen@v$(CONTROLLER_GEN_VERSION)

$(TOOLS)/%/setup-envtest:
	GOBIN=$(@D) go install sigs.k8s.io/controller-runtime/tools/setup-envtest@v$(SETUP_ENVTEST_VERSION)

ifneq ($(shell command -v micromamba),)
$(TOOLS)/kubernetes-%/bin:
	micromamba create --yes --quiet --prefix $(@D) --override-channels --channel conda-forge kubernetes-server=$* etcd
else
$(TOOLS)/kubernetes-$(KUBERNETES_VERSION)/bin: | $(SETUP_ENVTEST)
	assets=$$($(SETUP_ENVTEST) use $(KUBERNETES_VERSION).x --print path) && mkdir -p $(@D) && ln -sfn "$$assets" $@
endif

include $(wildcard mk/*.mk)
