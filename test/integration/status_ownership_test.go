package integration

import (
	"testing"

	kongv1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Server-side apply removes only the fields that its manager still owns.
func TestAStatusWriteLeavesTheOwnersOfFieldsAlone(t *testing.T) {
	w := newWorld(t)
	w.apply(shopSecret("key", "key-auth", "key: k1"), shopConsumer("key"), shopObject("KongPlugin", "auth", "", "plugin: key-auth, disabled: true"))
	w.apply(shopService("one", "auth"), shopIngress("wide", "/a", "one", ""))
	w.startWithFake()
	w.awaitCondition("KongConsumer", "$shop", "acme", "Programmed", "True/Programmed")
	w.awaitCondition("KongPlugin", "$shop", "auth", "ResolvedRefs", "True/ResolvedRefs")

	w.apply(shopConsumer("other"), shopAuth)
	var consumer kongv1.KongConsumer
	require.NoError(t, w.cluster.Client.Get(t.Context(), w.key("$shop", "acme"), &consumer))
	assert.Equal(t, []string{"other"}, consumer.Credentials)
	var auth kongv1.KongPlugin
	require.NoError(t, w.cluster.Client.Get(t.Context(), w.key("$shop", "auth"), &auth))
	assert.False(t, auth.Disabled)
}
