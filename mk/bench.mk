.PHONY: bench bench-traffic bench-boundary bench-command bench-go soak

WORKLOADS ?= shared/100,local/100,httproutes/100,consumers/100,churn/100
CHANGES   ?= 12
BENCH      = go test ./test/bench -v -count=1 -timeout 0 -kongrant=$(CURDIR)/bin/kongrant -peer=$(abspath $(PEER)) \
	-workloads=$(WORKLOADS) -changes=$(CHANGES) $(TESTFLAGS)

bench: build | $(KUBEBUILDER_ASSETS) ## Measure the controller, beside PEER=path/to/another if given
	$(BENCH) -run TestToAdminAPI

bench-traffic: build | $(KUBEBUILDER_ASSETS) ## The same up to the first request through KONG_BIN
	$(BENCH) -run TestToFirstRequest

bench-boundary: build ## Measure what the namespace boundary costs KONG_BIN
	$(BENCH) -run TestCostOfTheBoundary

bench-command: build ## Measure kongrant translate as a whole process
	$(BENCH) -run TestWholeProcess

bench-go: ## Run the Go benchmarks
	go test -p 1 -run '^$$' -bench . -benchmem $(TESTFLAGS) ./...

DURATION ?= 10m

soak: | $(KUBEBUILDER_ASSETS) ## Run random changes and faults for DURATION, with traffic if KONG_BIN is set (Linux only)
	go test ./test/soak -v -count=1 -timeout 0 -exec $(CURDIR)/test/conformance/isolate -duration=$(DURATION) $(TESTFLAGS)
