package soak

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/testenv"
)

// TestSecretsAroundRestarts changes keys as fast as it can while the API server stops and starts.
// Nothing changes after the server's first answers, so no later change can mend a missed one.
func TestSecretsAroundRestarts(t *testing.T) {
	if *restarts == 0 {
		t.Skip("run with make soak TESTFLAGS=-restarts=N")
	}
	cluster, kong := testenv.StartCluster(t, testenv.ClusterOptions{}), startKong(t)
	all := lo.Times(tenants, func(number int) tenant { return tenant{number, "80"} })
	for _, n := range all {
		cluster.Apply(t, n.consumer(n.namespace())+"\n---\n"+n.key(0))
	}
	integration.StartController(t, cluster, "--kong-admin-url="+kong.adminURL).AwaitReady(t)

	random, changes := rand.New(rand.NewPCG(*seed, 0)), 0
	for range *restarts {
		var writer sync.WaitGroup
		restarted := make(chan struct{})
		writer.Go(func() {
			for {
				select {
				case <-restarted:
					return
				case <-time.After(time.Millisecond):
				}
				if n := all[random.IntN(tenants)]; n.changeKey(t.Context(), cluster, random) == nil {
					changes++
				}
			}
		})
		time.Sleep(time.Second)
		cluster.RestartAPIServer(t)
		close(restarted)
		writer.Wait()
		kong.awaitFreshTranslation(t, cluster)
	}
	t.Logf("%d changes", changes)
	require.Positive(t, changes)
}

// changeKey rotates or deletes the tenant's key, or has its consumer give it up or take it back.
func (n tenant) changeKey(ctx context.Context, cluster *testenv.Cluster, random *rand.Rand) error {
	switch random.IntN(4) {
	case 0:
		return cluster.Client.Delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace(), Name: "key"}})
	case 1:
		return cluster.TryApply(ctx, strings.Replace(n.consumer(n.namespace()), "[key]", lo.Ternary(random.IntN(3) == 0, "[]", "[key]"), 1))
	}
	return cluster.TryApply(ctx, n.key(random.Int()))
}
