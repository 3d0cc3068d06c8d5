package integration

import (
	"context"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/controller"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

// The controller runs in the test's process, since no flag can make a push panic. Its metrics are
// global, so the test is not parallel.
func TestAPanicInOneGatewaysPushStopsNoOther(t *testing.T) {
	w := worldIn(t, shared.Get(t))
	w.apply(shop, ingress("broken", "absent"))
	small, large := kongfake.Start(t, kongfake.Options{MaxBodySize: 1000}), kongfake.Start(t, kongfake.Options{})
	options := controller.Options{
		Cluster: w.cluster.Config, Scope: cluster.Scope{Namespaces: []string{w.expand("$platform"), w.expand("$shop")}},
		AdminURLs: []string{small.URL, large.URL}, ProbeAddress: testenv.FreeAddr(t), MetricsAddress: testenv.FreeAddr(t), WriteRate: 1, WriteBurst: 1,
	}
	options.Translation.IngressClass = w.expand("$class")
	// A gateway's goroutine translates only after a refusal.
	options.Translation.Unread = func(store.Ref) bool {
		if strings.Contains(string(debug.Stack()), "(*kongNode).run") {
			panic("a value from a Secret")
		}
		return false
	}
	var logged atomic.Pointer[string]
	ctrlmetrics.Registry = prometheus.NewRegistry()
	running, err := controller.New(options, funcr.New(func(_, line string) {
		if strings.Contains(line, "stack") {
			logged.Store(&line)
		}
	}, funcr.Options{}))
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var work sync.WaitGroup
	defer work.Wait()
	defer stop()
	work.Go(func() { assert.NoError(t, running.Run(ctx)) })

	Eventually(t, func(t *assert.CollectT) { assert.NotNil(t, logged.Load()) })
	assert.Contains(t, *logged.Load(), "push_panic_test.go")
	assert.NotContains(t, *logged.Load(), "from a Secret")
	w.apply(ingress("returns", "orders"))
	awaitConfig(t, large, "/returns")

	w.delete(ingress("broken", "absent"), ingress("returns", "orders"))
	awaitConfig(t, small, "_format_version")
}
