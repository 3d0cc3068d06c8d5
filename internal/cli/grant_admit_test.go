package cli_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGrantAdmitsConsumers(t *testing.T) {
	eve := consumer("lab/eve", "")
	got := run(t, "grant --admit lab:service/shop/api -f - -f "+tenants, eve)
	require.Zero(t, got.status, got.stderr)
	requireInOrder(t, got.stdout, "consumers of namespace lab", "kind: KongConsumer", "namespace: lab", "kind: Service", "name: api")

	after := run(t, "explain ingress/shop/api --consumer lab/eve -f - -f "+tenants, eve+"\n---\n"+got.stdout)
	require.Contains(t, after.stdout, "namespace lab (ReferenceGrant shop/from-lab-")
	require.NotContains(t, after.stdout, "not admitted")

	for admit, want := range map[string]string{
		"lab":                   "must have the form",
		"lab:service/shop/apo":  "Service shop/apo",
		"lab:secret/shop/api":   "admits no consumers",
		"shop:service/shop/api": "need no grant",
	} {
		got := run(t, "grant --admit "+admit+" -f "+tenants, "")
		require.Equal(t, 2, got.status, admit)
		require.Contains(t, got.stderr, want)
	}
}
