package push_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/test/kongfake"
)

func TestKonnectIsAskedAgainAfterARateLimitOrAnOutage(t *testing.T) {
	t.Parallel()
	konnect := kongfake.StartKonnect(t, "test", "token")
	var writes atomic.Int32
	c := newKonnectController(t, interceptWrites(t, konnect.URL, func(*http.Request, string) int {
		switch writes.Add(1) {
		case 2:
			konnect.Throttle(1)
		case 4:
			return http.StatusServiceUnavailable
		}
		return 0
	}), service("api", ""), ingress("api", "api", "", "/api"))
	konnect.Throttle(1)
	assert.Empty(t, c.sync())
	assert.Len(t, konnect.Entities("routes"), 1)
	assert.EqualValues(t, 6, writes.Load(), "four entities, two of them twice")
}

func TestTagsAreCutToKonnectsLimits(t *testing.T) {
	t.Parallel()
	konnect := kongfake.StartKonnect(t, "test", "token")
	own := append([]string{strings.Repeat("x", 139)}, lo.Times(25, func(i int) string { return fmt.Sprint("tag-", i) })...)
	c := newKonnectController(t, konnect.URL,
		strings.Replace(consumer("ann", "", "key-auth", "key: a"), "annotations: {", fmt.Sprintf("annotations: {konghq.com/tags: %q, ", strings.Join(own, ",")), 1))
	require.Empty(t, c.sync())
	tags := konnect.Entities("consumers")[0].Tags()
	assert.Len(t, tags, 20)
	assert.Subset(t, tags, []string{adminapi.DefaultFilterTag, "k8s-name:ann", "k8s-kind:KongConsumer", strings.Repeat("x", 128), "tag-0"})
	assert.Empty(t, lo.Must(c.node.Preview(t.Context(), c.config())))
}

func TestAnOAuth2CredentialIsSetAsideInKonnect(t *testing.T) {
	t.Parallel()
	konnect := kongfake.StartKonnect(t, "test", "token")
	c := newKonnectController(t, konnect.URL, consumer("ann", "", "key-auth", "key: a"))
	require.Empty(t, c.sync())
	assert.NotContains(t, konnect.Requests(), "GET oauth2")
	c.put(consumer("bob", "", "oauth2", "name: app, client_id: bob"), consumer("cy", "", "key-auth", "key: c"))
	assert.Equal(t, []string{"bob"}, rejectedNames(c.sync()...))
	assert.Len(t, konnect.Entities("key-auths"), 2)
}

func TestMembersOfAGroupComeAndGo(t *testing.T) {
	t.Parallel()
	const group = `{apiVersion: configuration.konghq.com/v1beta1, kind: KongConsumerGroup,
  metadata: {name: gold, annotations: {kubernetes.io/ingress.class: kong}}}`
	konnect, ann := kongfake.StartKonnect(t, "test", "token"), consumer("ann", "", "key-auth", "key: a")
	c := newKonnectController(t, konnect.URL, group, strings.Replace(ann, "username:", "consumerGroups: [gold]\nusername:", 1))
	c.seed()
	assert.Len(t, konnect.Entities("members"), 1)
	c.put(ann)
	assert.Equal(t, []string{"DELETE consumers"}, requestsFor(konnect, func() { c.sync() }))
	assert.Empty(t, konnect.Entities("members"))
	assert.Len(t, konnect.Entities("consumers"), 1)
}
