package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/test/fleet"
	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

// BenchmarkRouteStatus is the time from a controller's start until every HTTPRoute has its status,
// with the limit on writes lifted.
func BenchmarkRouteStatus(b *testing.B) {
	for _, routes := range []int{500, 5000} {
		b.Run(fmt.Sprint(routes), func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				cluster := testenv.StartCluster(b, testenv.ClusterOptions{})
				changes := createRoutes(b, cluster, routes)
				kong := kongfake.Start(b, kongfake.Options{})
				b.StartTimer()
				integration.StartController(b, cluster, "--kong-admin-url="+kong.URL, "--apiserver-qps=100000")
				for done := map[string]bool{}; len(done) < routes; {
					route, ok := (<-changes.ResultChan()).Object.(*gatewayv1.HTTPRoute)
					require.True(b, ok, "the watch ended at %d routes", len(done))
					if len(route.Status.Parents) > 0 {
						done[route.Name] = true
					}
				}
				b.StopTimer()
				changes.Stop()
			}
		})
	}
}

// createRoutes gives one tenant that many routes, and watches for what happens to them next.
func createRoutes(b *testing.B, cluster *testenv.Cluster, routes int) watch.Interface {
	f := fleet.Fleet{Shape: fleet.HTTPRoutes, Tenants: 1}
	var manifests strings.Builder
	require.NoError(b, f.WriteYAML(&manifests))
	cluster.Apply(b, manifests.String())
	var creations errgroup.Group
	creations.SetLimit(4)
	for i := range routes - f.Apps() {
		creations.Go(func() error {
			return cluster.Client.Create(b.Context(), f.Route(0, i%f.Apps(), fmt.Sprint("route-", i)))
		})
	}
	require.NoError(b, creations.Wait())
	var list gatewayv1.HTTPRouteList
	require.NoError(b, cluster.Client.List(b.Context(), &list, client.Limit(1)))
	changes, err := cluster.Client.Watch(b.Context(), &list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}})
	require.NoError(b, err)
	return changes
}
