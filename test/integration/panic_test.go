package integration

import (
	"context"
	"net/http"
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

// The controller runs in the test's process, since no flag can make a translation panic.
func TestAPanicInATranslationKeepsTheLastConfiguration(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	kong := kongfake.Start(t, kongfake.Options{})
	options := controller.Options{
		Cluster: w.cluster.Config, Scope: cluster.Scope{Namespaces: []string{w.expand("$platform"), w.expand("$shop")}}, AdminURLs: []string{kong.URL},
		ProbeAddress: testenv.FreeAddr(t), MetricsAddress: testenv.FreeAddr(t), WriteRate: 1, WriteBurst: 1,
	}
	options.Translation.IngressClass = w.expand("$class")
	options.Translation.Unread = func(ref store.Ref) bool {
		if ref.Name == "absent" {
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
	probes := (&Controller{ProbeURL: "http://" + options.ProbeAddress, MetricsURL: "http://" + options.MetricsAddress + "/metrics"}).AwaitReady(t)

	w.apply(ingress("returns", "absent"))
	Eventually(t, func(t *assert.CollectT) {
		status, reason, _ := Get(probes.ProbeURL + "/readyz/configured")
		assert.Equal(t, http.StatusInternalServerError, status)
		assert.Contains(t, reason, "caused a panic")
	})
	assert.Positive(t, probes.Metric(t, "kongrant_translation_panics_total"))
	assert.Contains(t, *logged.Load(), "panic_test.go")
	assert.NotContains(t, *logged.Load(), "from a Secret")
	kong.Restart()
	awaitConfig(t, kong, keyAuth, "!/returns")

	w.apply(ingress("returns", "orders"))
	awaitConfig(t, kong, "/returns")
	probes.AwaitReady(t)
}
