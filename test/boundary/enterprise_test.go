package boundary

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// Kong Enterprise needs a license, so these tests read the configuration.

// letThrough returns the consumers that the acl of shop's route lets through, or all if it has none.
func letThrough(t *testing.T, manifests string) (names []string) {
	var options translator.Options
	options.Edition = kongspec.Enterprise
	state := translateWith(t, manifests, options).State
	require.Len(t, state.Routes, 1)
	require.Nil(t, state.Routes[0].Blocked)
	acl := chain.NewIndex(state.Plugins).ForEveryone(state.Routes[0], false).Of(kongstate.ACL)
	for _, consumer := range state.Consumers {
		if acl == nil || acl.Plugin.ACLLists().Permits(consumer) {
			names = append(names, *consumer.Username)
		}
	}
	slices.Sort(names)
	return names
}

func TestEnterpriseAuthenticationIsConfined(t *testing.T) {
	// These plugins can find a consumer by its name alone.
	callers := consumerWith("shop/own", "") + consumerWith("partners/alice", "") + consumerWith("lab/eve", "") + grant("KongConsumer/partners", "Service/shop")
	admitted, all := []string{"alice", "own"}, []string{"alice", "eve", "own"}
	for authentication, want := range map[[2]string][]string{
		{"mtls-auth", ""}: admitted, {"key-auth-enc", ""}: admitted, {"openid-connect", "consumer_claim: [sub]"}: admitted,
		{"mtls-auth", "skip_consumer_lookup: true"}: all, {"openid-connect", ""}: all,
	} {
		shop := plugin("shop/auth", authentication[0], authentication[1]) + app("shop/api", "auth", "")
		assert.Equal(t, want, letThrough(t, shop+callers), authentication)
	}

	withCredential := consumerWith("shop/own", "") + consumerWith("lab/eve", "", "name") + credential("lab/name", "mtls-auth", "subject_name: client.test")
	assert.Equal(t, []string{"own"}, letThrough(t, plugin("shop/auth", "mtls-auth", "")+app("shop/api", "auth", "")+withCredential))
}

func TestConsumerGroupsAreConfined(t *testing.T) {
	member := func(name, group string) string {
		return strings.Replace(consumer(name, ""), "credentials:", "consumerGroups: ["+group+"], credentials:", 1)
	}
	group := func(name string) string {
		return "---\n{apiVersion: configuration.konghq.com/v1beta1, kind: KongConsumerGroup, " + metadata(name, "") + "}}\n"
	}
	world := shopAuth + app("shop/api", "auth, acl", "") + grant("KongConsumer/partners", "Service/shop") + consumer("shop/guest", "") +
		group("shop/staff") + member("shop/own", "staff") + group("partners/admins") + member("partners/alice", "admins") + consumer("lab/eve", "")
	for lists, want := range map[string][]string{"allow: [staff, admins]": {"own"}, "deny: [admins]": {"guest", "own"}} {
		assert.Equal(t, want, letThrough(t, world+plugin("shop/acl", "acl", lists+", include_consumer_groups: true")), lists)
	}
}
