.PHONY: conformance

ONLY ?= .

conformance: | $(KUBEBUILDER_ASSETS) ## Run Gateway API's conformance suite against KONG_BIN (Linux only)
	@mkdir -p bin
	go test ./test/conformance -v -count=1 -timeout 60m -exec $(CURDIR)/test/conformance/isolate -run 'TestTraffic/suite/$(ONLY)' \
		-report=$(CURDIR)/bin/conformance.yaml $(TESTFLAGS)
