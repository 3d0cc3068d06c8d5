.PHONY: conformance

FLAVOR ?= expressions
ONLY   ?= .

conformance: | $(KUBEBUILDER_ASSETS) ## Run Gateway API's conformance suite against KONG_BIN (Linux only)
	@mkdir -p bin
	go test ./test/conformance -v -count=1 -timeout 30m -exec $(CURDIR)/test/conformance/isolate -run 'TestTraffic/suite/$(ONLY)' \
		-flavor=$(FLAVOR) -report=$(CURDIR)/bin/conformance-$(FLAVOR).yaml $(TESTFLAGS)
