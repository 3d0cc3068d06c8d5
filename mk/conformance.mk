.PHONY: conformance

ONLY ?= .

conformance: | $(KUBEBUILDER_ASSETS) ## Run Gateway API's conformance suite against KONG_BIN: managed Gateways, or one shared Kong with the router FLAVOR (Linux only)
	@mkdir -p bin
	go test ./test/conformance -v -count=1 -timeout 60m -exec $(CURDIR)/test/conformance/isolate -run 'TestTraffic/suite/$(ONLY)' \
		-flavor=$(FLAVOR) -report=$(CURDIR)/bin/conformance$(addprefix -,$(FLAVOR)).yaml $(TESTFLAGS)
