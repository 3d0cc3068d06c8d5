package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/kongfake"
)

const (
	controlPlaneID = "5f0c7a52-1d3e-4b8a-9c47-2e6b8d1a9f30"
	konnectToken   = "kpat_hidden"
	syncToKonnect  = "sync --trusted-namespaces=kong --control-plane=kong/main -f - "
	tokenGrant     = "-f testdata/konnect/token-grant.yaml "
	entities       = "-f ../../examples/operator/shop.yaml -f ../../examples/operator/grant.yaml -f testdata/konnect/entities.yaml "
)

func startKonnect(t *testing.T) (konnect *kongfake.Konnect, controlPlane string) {
	t.Parallel()
	konnect = kongfake.StartKonnect(t, controlPlaneID, konnectToken)
	return konnect, strings.ReplaceAll(string(lo.Must(os.ReadFile("testdata/konnect/control-plane.yaml"))), "$url", konnect.URL)
}

func TestSyncToKonnectTouchesOnlyOurEntities(t *testing.T) {
	konnect, controlPlane := startKonnect(t)
	theirs := kongfake.Entity{"id": "0b9d6c1e-7a44-4e02-8d53-6f1a2c3b4d5e", "name": "theirs", "host": "theirs.test", "tags": []any{"k8s-kind:KongService"}}
	konnect.Put("services", theirs)
	sync := func(line string) outcome {
		got := run(t, syncToKonnect+tokenGrant+line, controlPlane)
		require.Zero(t, got.status, got.stderr)
		assert.NotContains(t, got.stdout+got.stderr, "hidden")
		return got
	}
	collections := []string{"routes", "upstreams", "targets", "certificates", "snis", "consumers", "key-auths", "vaults", "consumer_groups"}

	assert.Contains(t, sync(entities+"--dry-run").stdout, "create service orders")
	assert.Empty(t, konnect.Entities("routes"))

	sync(entities + "--kong-admin-token=for-another-gateway")
	for _, collection := range collections {
		if stored := konnect.Entities(collection); assert.Len(t, stored, 1, collection) {
			assert.Contains(t, stored[0].Tags(), adminapi.DefaultFilterTag)
		}
	}
	assert.Equal(t, []any{"/orders"}, konnect.Entities("routes")[0]["paths"])
	assert.Equal(t, map[string]any{"config_store_id": "store-1"}, konnect.Entities("vaults")[0]["config"])
	// A binding may be global in Konnect with no flag.
	assert.ElementsMatch(t, []any{"key-auth", "cors"}, lo.Map(konnect.Entities("plugins"), func(e kongfake.Entity, _ int) any { return e["name"] }))
	assert.Contains(t, sync(entities).stdout, "up to date")
	konnect.Entities("consumer_groups")[0]["tags"] = []any{adminapi.DefaultFilterTag, "k8s-kind:KongConsumerGroup"}
	assert.Contains(t, sync(entities).stdout, "update consumer-group gold")

	sync("")
	for _, collection := range append(collections, "plugins") {
		assert.Empty(t, konnect.Entities(collection), collection)
	}
	assert.Equal(t, []kongfake.Entity{theirs}, konnect.Entities("services"))
}

func TestSyncToKonnectSendsNothingWithoutATokenAndAnID(t *testing.T) {
	konnect, controlPlane := startKonnect(t)
	for _, c := range []struct{ line, stdin, want string }{
		{syncToKonnect + "--allow-errors", controlPlane, "no grant in namespace vault lets a KonnectAPIAuthConfiguration"},
		{syncToKonnect + tokenGrant, strings.ReplaceAll(controlPlane, controlPlaneID, `""`), "has no id"},
		{syncToKonnect + tokenGrant + "--control-plane=kong/mian", controlPlane, "there is no KonnectGatewayControlPlane kong/mian"},
	} {
		got := run(t, c.line, c.stdin)
		assert.Equal(t, 2, got.status)
		assert.Contains(t, got.stderr, c.want)
	}
	assert.Empty(t, konnect.Requests())

	got := run(t, syncToKonnect+tokenGrant, strings.ReplaceAll(controlPlane, konnectToken, "kpat_hidden_and_wrong"))
	assert.Contains(t, got.stderr, "401 Unauthorized")
	assert.NotContains(t, got.stderr, "hidden")
}
