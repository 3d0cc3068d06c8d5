# Release files. They are the same bytes whoever builds them from one commit with one Go version.

PLATFORMS      ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
IMAGE          ?= kongrant:local
IMAGE_PLATFORM ?= linux/$(shell go env GOARCH)
DIST           ?= $(CURDIR)/dist

# The packer is a module of its own, so that its libraries are not the product's.
PACK = go -C tools/dist run . -version $(VERSION) -time $(or $(shell git log -1 --format=%ct 2>/dev/null),0) -out $(DIST)

.PHONY: dist image test-packer test-dist FORCE

dist: $(PLATFORMS:%=$(DIST)/build/%/kongrant) ## Write archives and checksums for PLATFORMS to dist/
	$(PACK) -source $(CURDIR) archives $(PLATFORMS)

image: $(DIST)/build/$(IMAGE_PLATFORM)/kongrant ## Write the controller's OCI image, named IMAGE, to dist/kongrant-image.tar
	$(PACK) -name $(IMAGE) image $(IMAGE_PLATFORM)

test: test-packer

test-packer:
	go -C tools/dist test ./...

test-dist: ## Run the README's first job from an archive and from go install
	tools/dist/try.sh

# Go knows best whether a binary is up to date.
$(DIST)/build/%/kongrant: FORCE
	GOOS=$(*D) GOARCH=$(*F) $(GO_BUILD) -o $@ ./cmd/kongrant
