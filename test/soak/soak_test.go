// Package soak runs the controller through a long series of changes and faults: `make soak`.
package soak

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/testenv"
)

var (
	duration = flag.Duration("duration", 0, "how long the changes go on")
	seed     = flag.Uint64("seed", 1, "seed of the changes")
	restarts = flag.Int("restarts", 0, "how often the API server restarts while only keys change")
)

const (
	changeInterval = 100 * time.Millisecond
	// rounds cuts the run into parts, between which Kong or the API server restarts.
	rounds = 8
)

func TestSoak(t *testing.T) {
	if *duration == 0 {
		t.Skip("run with make soak")
	}
	cluster, kong, traffic := testenv.StartCluster(t, testenv.ClusterOptions{}), startKong(t), &traffic{}
	link, backends := testenv.StartAPIProxy(t, cluster.KubeconfigPath), traffic.startBackends(t)
	changers := lo.Times(tenants, func(number int) tenant { return tenant{number, backends.external} })
	others := lo.Times(bystanders, func(number int) bystander { return bystander{tenant{number: tenants + number}, backends} })
	faults := &faults{cluster: cluster, link: link, kong: kong, bystanders: others, tenant: changers[0]}
	cluster.Apply(t, sharedGateway)
	for _, n := range changers {
		cluster.Apply(t, n.everything())
	}
	for _, b := range others {
		cluster.Apply(t, b.everything())
	}
	cluster.Apply(t, faults.atRest())
	controller := integration.StartController(t, cluster, "--kong-admin-url="+kong.adminURL, "--apiserver-host="+link.URL).AwaitReady(t)
	awaitServed(t, kong, others)
	stopRequests, stopFaults := traffic.start(t, kong, others), faults.start(t)

	random, changes := rand.New(rand.NewPCG(*seed, 0)), 0
	var goroutines, memory []float64
	for round := range rounds {
		for end, ticks := time.Now().Add(*duration/rounds), time.Tick(changeInterval); time.Now().Before(end); <-ticks {
			changers[random.IntN(tenants)].change(t, cluster, random)
			changes++
		}
		goroutines = append(goroutines, controller.Metric(t, "go_goroutines"))
		memory = append(memory, controller.Metric(t, "process_resident_memory_bytes")/(1<<20))
		if round%2 == 0 {
			kong.restart(t)
		} else {
			cluster.RestartAPIServer(t)
		}
	}
	stopFaults()
	refusals := controller.Metric(t, `kongrant_push_duration_seconds_count{outcome="rejected"}`)
	cluster.Apply(t, faults.atRest())
	for _, n := range changers {
		cluster.Apply(t, n.forgetHistory())
	}
	kong.awaitFreshTranslation(t, cluster)
	stopRequests()

	t.Logf("%d random changes; %s; %.0f refused pushes", changes, faults, refusals)
	t.Logf("%s; goroutines %v; resident MiB %.0f", traffic, goroutines, memory)
	assert.Empty(t, traffic.leaks.summary(), "leaks")
	assert.Empty(t, traffic.failures.summary(), "bystanders' failed requests")
	assert.Positive(t, refusals, "Kong must refuse the flapping plugin")
	if kong.proxyURL != "" {
		assert.Positive(t, traffic.reachedChangers.Load(), "requests with a key must get through, or no leak could show")
		assert.Positive(t, traffic.reachedLateRoute.Load(), "the route made during link cuts must go live, or no leak could show")
	}
	require.Positive(t, goroutines[0]*memory[0], "the controller does not report its goroutines and memory")
	// Both swing with restarts and collections; a leak would raise their least values.
	assert.LessOrEqual(t, lo.Min(goroutines[rounds/2:]), lo.Max(goroutines[:2])+5, "goroutines grow")
	assert.LessOrEqual(t, lo.Min(memory[rounds/2:]), lo.Max(memory[:2])*1.1, "memory grows")
}
