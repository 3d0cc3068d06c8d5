#!/usr/bin/env bash
# Runs the README's first job outside the checkout: from an unpacked archive, and from
# "go install" of the last commit.
set -euo pipefail
checkout=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

make -C "$checkout" dist DIST="$work" PLATFORMS="$(go env GOOS)/$(go env GOARCH)" VERSION=v0.0.0-try
cd "$work"
shasum -a 256 --check checksums.txt
tar -xzf kongrant_*.tar.gz
cd kongrant_*/
./kongrant version | grep v0.0.0-try
./kongrant translate -f examples/cross-namespace >"$work/from-archive.json"
grep -q rate-limiting "$work/from-archive.json"

# Git takes the module's address to mean the checkout. The build flags are those of the archive,
# so that its compiled packages are reused.
module=github.com/kongrant/kongrant
GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$checkout.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
	GOPRIVATE=$module GOBIN="$work/bin" CGO_ENABLED=0 \
	go install -trimpath "$module/cmd/kongrant@$(git -C "$checkout" rev-parse HEAD)"
"$work/bin/kongrant" translate -f examples/cross-namespace | cmp - "$work/from-archive.json"
echo "The archive and go install both work."
