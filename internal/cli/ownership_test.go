package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/test/kongfake"
)

func TestNoConfigurationComesOfFaultyOwnership(t *testing.T) {
	const (
		flags = " -f - --hostname-ownership kong/owners" + granted
		typo  = `{apiVersion: v1, kind: ConfigMap, metadata: {name: owners, namespace: kong}, data: {ownership.yaml: "kong: []\nshop: [*.shop.test]"}}`
	)
	kong := kongfake.Start(t, kongfake.Options{})
	for _, command := range []string{"translate", "sync --allow-errors --kong-admin-url " + kong.URL} {
		got := run(t, command+flags, typo)
		assert.Equal(t, 2, got.status)
		assert.Empty(t, got.stdout)
		assert.Contains(t, got.stderr, "ConfigMap kong/owners: ownership.yaml: line 2: invalid YAML")
	}
	assert.Empty(t, kong.Accepted())

	got := run(t, "check"+flags, typo)
	assert.Equal(t, 1, got.status)
	assert.Contains(t, got.stdout, "<stdin>:1: error InvalidOwnership: ConfigMap kong/owners\n  ownership.yaml: line 2: invalid YAML")
	assert.Contains(t, got.stdout, "\n1 error")
}
