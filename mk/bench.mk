.PHONY: bench bench-gateways bench-admin bench-boundary bench-command bench-go soak

WORKLOADS ?= shared/100
MODES     ?= dbless,database,database-short
CHANGES   ?= 12
ISOLATED   = -exec $(CURDIR)/test/conformance/isolate
BENCH      = go test ./test/bench -v -count=1 -timeout 0 -kongrant=$(CURDIR)/bin/kongrant -peer=$(abspath $(PEER)) \
	-workloads=$(WORKLOADS) -changes=$(CHANGES) $(TESTFLAGS)

# LARGE is loaded last, into a DB-less Kong and without the peer. LARGE= skips it.
LARGE ?= shared/1000

bench: CHANGES = 3
bench: build | $(KUBEBUILDER_ASSETS) ## Time changes up to the first request through KONG_BIN, beside PEER=path/to/another if given (Linux only)
	$(BENCH) $(ISOLATED) -modes=$(MODES) -run TestToFirstRequest
	$(if $(LARGE),$(BENCH) $(ISOLATED) -workloads=$(LARGE) -peer= -modes=dbless -changes=1 -churn=0 -run TestToFirstRequest)

GATEWAYS ?= 50
REAL     ?= 4

bench-gateways: WORKLOADS = shared/1000
bench-gateways: CHANGES = 5
bench-gateways: build | $(KUBEBUILDER_ASSETS) ## The same with the tenants spread over GATEWAYS managed Gateways, REAL of them with a real Kong
	$(BENCH) $(ISOLATED) -gateways=$(GATEWAYS) -real-kongs=$(REAL) -run TestManagedGateways

bench-admin: build | $(KUBEBUILDER_ASSETS) ## The same up to an Admin API that only records
	$(BENCH) -run TestToAdminAPI

bench-boundary: build ## Measure what the namespace boundary costs KONG_BIN
	$(BENCH) -run TestCostOfTheBoundary

bench-command: build ## Measure kongrant translate as a whole process
	$(BENCH) -run TestWholeProcess

bench-go: ## Run the Go benchmarks
	go test -p 1 -run '^$$' -bench . -benchmem $(TESTFLAGS) ./...

DURATION ?= 10m

soak: | $(KUBEBUILDER_ASSETS) ## Run random changes and faults for DURATION, with traffic if KONG_BIN is set (Linux only)
	go test ./test/soak -v -count=1 -timeout 0 $(ISOLATED) -duration=$(DURATION) $(TESTFLAGS)
