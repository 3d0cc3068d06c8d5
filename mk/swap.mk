.PHONY: swap

swap: build | $(KUBEBUILDER_ASSETS) ## Swap PEER=path/to/kic for kongrant and back under traffic, on KONG_BIN (Linux only)
	@test -n "$(PEER)" || { echo "PEER must name a binary of Kong Ingress Controller"; exit 2; }
	go test ./test/swap -v -count=1 -timeout 0 -exec $(CURDIR)/test/conformance/isolate \
		-run 'TestSwap/$(ONLY)' -kongrant=$(CURDIR)/bin/kongrant -peer=$(abspath $(PEER)) $(TESTFLAGS)
