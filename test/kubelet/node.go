// Package kubelet stands in for what a test's API server lacks: the kubelet, the controllers of Deployments
// and EndpointSlices, and a load balancer. It runs no image. A pod's program is a process or a server on
// this machine, which is given the pod's variables, files and ports.
package kubelet

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kongrant/kongrant/test/testenv"
)

const pollInterval = 250 * time.Millisecond

// Program runs a pod's container until ctx ends.
type Program func(ctx context.Context, container Container) error

// Options configure a Node.
type Options struct {
	// Namespace is empty for all.
	Namespace string
	// Kong runs the containers named kong, each at a loopback address of its own.
	Kong Program
	// Other runs the rest, at addresses in 192.0.2.0/24. If it is nil they run nothing.
	Other Program
	// Forward has each LoadBalancer Service listen on its ports, at its loopback address.
	Forward bool
}

// Node runs one pod for each Deployment that has any replicas, and a second while the first is replaced.
type Node struct {
	t       testing.TB
	client  client.Client
	options Options
	paused  atomic.Bool
	work    sync.WaitGroup

	// Only the goroutine that polls uses these.
	lastLoopback, lastOther netip.Addr
	pods                    []*pod
	services                map[types.UID]*service
}

// Start runs a Node until the test ends. It needs all of 127.0.0.0/8 to be loopback, as on Linux.
func Start(t testing.TB, cluster *testenv.Cluster, options Options) *Node {
	n := &Node{
		t: t, client: cluster.Client, options: options, services: map[types.UID]*service{},
		// The ports are the pods' own, so tests that run side by side need different addresses.
		lastLoopback: netip.AddrFrom4([4]byte{127, byte(1 + rand.IntN(250)), byte(rand.IntN(250)), 0}), //nolint:gosec // Any will do.
		lastOther:    netip.MustParseAddr("192.0.2.1"),
	}
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(func() { stop(); n.work.Wait() })
	n.work.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(pollInterval) {
			if n.paused.Load() {
				continue
			}
			if err := errors.Join(n.syncPods(ctx), n.syncServices(ctx)); err != nil && ctx.Err() == nil {
				t.Log("the stand-in for a node will try again:", err)
			}
		}
	})
	return n
}

// Pause leaves pods and Services as they are, so that a benchmark is not disturbed by polling.
func (n *Node) Pause() { n.paused.Store(true) }

func (n *Node) nextLoopback() netip.Addr {
	n.lastLoopback = n.lastLoopback.Next()
	return n.lastLoopback
}
