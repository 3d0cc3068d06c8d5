package cli_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/kongfake"
)

func TestSyncEndsOnlyWhenKongHasLoadedTheConfiguration(t *testing.T) {
	const input = `{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: api},
  spec: {ingressClassName: kong, defaultBackend: {service: {name: api, port: {number: 80}}}}}`
	kong := kongfake.Start(t, kongfake.Options{})
	kong.Stall()
	ended := make(chan outcome, 1)
	go func() { ended <- run(t, "sync -f - --kong-admin-url "+kong.URL, "---\n"+input) }()
	require.Eventually(t, func() bool { return kong.Running() != nil }, time.Minute, 10*time.Millisecond)
	assert.Never(t, func() bool { return len(ended) > 0 }, 2*time.Second, 10*time.Millisecond)

	kong.Load()
	assert.Equal(t, kong.URL+": synced\n", (<-ended).stdout)
	assert.Equal(t, 1, kong.Posts(), "there was no stage to wait for")
}
