package push_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
	"github.com/kongrant/kongrant/test/kongfake"
)

// withPods is a Service whose pods are at 192.0.2.<number>.
func withPods(name, annotations string, numbers ...int) string {
	endpoints := lo.Map(numbers, func(number, _ int) string { return fmt.Sprintf("{addresses: [192.0.2.%d]}", number) })
	return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s, annotations: {%s}}, spec: {ports: [{name: http, port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
  ports: [{name: http, port: 80}], endpoints: [%[3]s]}`, name, annotations, strings.Join(endpoints, ", "))
}

func TestOnlyMovedPodsCanWait(t *testing.T) {
	const noRetries = "konghq.com/retries: '0'"
	fake := kongfake.Start(t, kongfake.Options{})
	for name, c := range map[string]struct {
		edit    []string
		canWait bool
	}{
		"a pod is added":                      {[]string{withPods("a", "", 1, 2, 3, 4)}, true},
		"one of three is replaced":            {[]string{withPods("a", "", 1, 2, 4)}, true},
		"two of three are gone":               {[]string{withPods("a", "", 1, 4, 5)}, false},
		"a Service gets its first pod":        {[]string{withPods("idle", "", 4)}, false},
		"an address moves to another Service": {[]string{withPods("a", "", 1, 2), withPods("once", noRetries, 3, 11, 12, 13)}, false},
		"a pod is gone and none is retried":   {[]string{withPods("once", noRetries, 11, 12)}, false},
		"a plugin is edited too":              {[]string{withPods("a", "", 1, 2, 4), limit("limit", 1)}, false},
		"an upstream is edited too":           {[]string{withPods("a", "konghq.com/host-header: a.test", 1, 2, 4)}, false},
		"nothing has changed":                 {nil, false},
	} {
		cluster := newController(t, fake.URL, limit("limit", 5), withPods("a", "", 1, 2, 3), withPods("idle", ""), withPods("once", noRetries, 11, 12, 13),
			ingress("a", "a", "limit", "/a"), ingress("idle", "idle", "", "/idle"), ingress("once", "once", "", "/once"))
		before := cluster.config()
		cluster.put(c.edit...)
		assert.Equal(t, c.canWait, push.CanWaitBehind(cluster.config(), before), name)
	}
}

func TestMovedPodsWaitForKongAndOtherChangesDoNot(t *testing.T) {
	fake := kongfake.Start(t, kongfake.Options{})
	c := newController(t, fake.URL, limit("limit", 5), withPods("a", "", 1, 2, 3), ingress("a", "a", "limit", "/a"))
	c.sync()
	apply := func(patience time.Duration, config *rollout.Config) error {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		return c.node.Apply(ctx, config)
	}

	c.node.SpendOnEndpoints(time.Hour)
	c.put(withPods("a", "", 1, 2, 4))
	require.NoError(t, apply(time.Minute, c.config()), "the second move after a quiet spell")

	c.node.SpendOnEndpoints(time.Hour)
	c.put(withPods("a", "", 1, 2, 5))
	require.ErrorIs(t, apply(50*time.Millisecond, c.config()), context.DeadlineExceeded)
	require.NotContains(t, string(fake.Running()), "192.0.2.5")

	c.put(limit("limit", 1))
	require.NoError(t, apply(time.Minute, c.config()))
	require.Contains(t, string(fake.Running()), "192.0.2.5")

	c.put(withPods("a", "", 1, 2, 6))
	fake.Restart()
	require.NoError(t, apply(time.Minute, c.config()), "a restarted Kong")
	require.Contains(t, string(fake.Running()), "192.0.2.6")
}
