package bench

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/fleet"
	"github.com/kongrant/kongrant/test/testenv"
)

// workload is a fleet in a cluster.
type workload struct {
	fleet.Fleet
	name string
	// churn moves an endpoint ten times a second throughout.
	churn   bool
	cluster *testenv.Cluster
	objects []store.Object
	// serial makes each change's mark unique.
	serial int
	// turns counts the pods that churn has replaced.
	turns int
}

// parseWorkload takes a name such as shared/100. The shape churn is shared with moving endpoints.
func parseWorkload(t *testing.T, name string) *workload {
	t.Helper()
	shape, size, _ := strings.Cut(name, "/")
	tenants, err := strconv.Atoi(size)
	w := &workload{name: name, Fleet: fleet.Fleet{Shape: fleet.Shape(shape), Tenants: tenants, Seed: *seed}, churn: shape == "churn"}
	if w.churn {
		w.Shape = fleet.Shared
	}
	if err != nil || tenants < 2 || !slices.Contains(fleet.Shapes, w.Shape) {
		t.Fatalf("WORKLOADS: %q is not SHAPE/TENANTS, with at least 2 tenants and one of the shapes %v", name, append(slices.Clone(fleet.Shapes), "churn"))
	}
	return w
}

// load puts the workload into a new cluster.
func (w *workload) load(t *testing.T) {
	t.Helper()
	if w.cluster = testenv.StartCluster(t, testenv.ClusterOptions{}); w.objects == nil {
		w.objects = w.Objects()
	}
	w.create(t, w.objects)
}

func (w *workload) create(t *testing.T, objects []store.Object) {
	t.Helper()
	var writers errgroup.Group
	writers.SetLimit(16)
	for _, object := range objects {
		if _, isNamespace := object.(*corev1.Namespace); isNamespace {
			require.NoError(t, w.cluster.Client.Create(t.Context(), untyped(object)))
		} else {
			writers.Go(func() error { return w.cluster.Client.Create(t.Context(), untyped(object)) })
		}
	}
	require.NoError(t, writers.Wait())
}

// patience is how long a controller may take over one step: ten minutes for 1,000 tenants.
func (w *workload) patience() time.Duration {
	return 30*time.Second + time.Duration(len(w.objects))*10*time.Millisecond
}

// untyped needs no scheme, and keeps the API server's reply out of the fleet's own object.
func untyped(object store.Object) client.Object {
	return &unstructured.Unstructured{Object: lo.Must(runtime.DefaultUnstructuredConverter.ToUnstructured(object))}
}

// complete reports whether a configuration holds the whole fleet, going by the tags of its entities.
func (w *workload) complete() func([]byte) bool {
	wanted := map[string]int{}
	for _, object := range w.objects {
		if kind := object.GetObjectKind().GroupVersionKind().Kind; slices.Contains([]string{"Ingress", "HTTPRoute", "KongConsumer", "Secret"}, kind) {
			wanted[`"k8s-kind:`+kind+`"`]++
		}
	}
	wanted[`"k8s-name:auth"`], wanted[`"198.1`] = w.Tenants*w.Apps(), 3*w.Tenants*w.Apps()
	return func(config []byte) bool {
		for mark, count := range wanted {
			if bytes.Count(config, []byte(mark)) < count {
				return false
			}
		}
		return true
	}
}

// change is one edit of the cluster, with the way to see it in a configuration.
type change struct {
	sort  string
	make  func(context.Context) error
	shows func([]byte) bool
}

var changeSorts = []string{"plugin edit", "grant revoked", "endpoint moved", "route added"}

// nextChange returns a change of the given sort to a random tenant.
func (w *workload) nextChange(t *testing.T, sort string, random *rand.Rand, current []byte) change {
	t.Helper()
	w.serial++
	// Odd tenants lose their grants, in turn, and even ones get the other changes.
	tenant, victim, mark := random.IntN(w.Tenants)&^1, w.serial/len(changeSorts)%(w.Tenants/2)*2+1, 20_000+w.serial
	contains := func(format string) func([]byte) bool {
		return func(config []byte) bool { return bytes.Contains(config, fmt.Appendf(nil, format, mark)) }
	}
	switch {
	case sort == "endpoint moved":
		return change{sort, w.edit(fleet.Endpoints(tenant, 0, int32(mark))), contains(`:%d"`)} //nolint:gosec // It is small.
	case sort == "route added":
		name := fmt.Sprint("new-", mark)
		create := func(ctx context.Context) error {
			return w.cluster.Client.Create(ctx, untyped(w.Route(tenant, 0, name)))
		}
		return change{sort, create, serves(fleet.Tenant(tenant)+".test", "/"+name+"/")}
	case sort == "grant revoked" && w.Shape != fleet.Local:
		// Whatever becomes of the tenant's routes, the platform's plugin must leave its services.
		grant := untyped(fleet.ServiceGrant(victim))
		instances := func(config []byte) int { return bytes.Count(config, []byte(`"k8s-name:auth"`)) }
		before := instances(current)
		t.Cleanup(func() {
			require.NoError(t, client.IgnoreAlreadyExists(w.cluster.Client.Create(context.Background(), grant)))
		})
		revoke := func(ctx context.Context) error { return w.cluster.Client.Delete(ctx, grant) }
		return change{sort, revoke, func(config []byte) bool { return instances(config) < before }}
	}
	return change{"plugin edit", w.edit(fleet.Limit(tenant, mark)), contains(`"minute":%d`)}
}

func (w *workload) edit(object store.Object) func(context.Context) error {
	return func(ctx context.Context) error { return w.cluster.Client.Patch(ctx, untyped(object), client.Merge) }
}

// serves looks for a route with its service, so a route that is only prepared does not count.
func serves(host, path string) func([]byte) bool {
	type route struct {
		Hosts []string `json:"hosts"`
		Paths []string `json:"paths"`
	}
	return func(body []byte) bool {
		var config struct {
			Services []struct {
				Routes []route `json:"routes"`
			} `json:"services"`
		}
		if !bytes.Contains(body, []byte(path)) || json.Unmarshal(body, &config) != nil {
			return false
		}
		for _, service := range config.Services {
			if slices.ContainsFunc(service.Routes, func(r route) bool { return slices.Contains(r.Hosts, host) && slices.Contains(r.Paths, path) }) {
				return true
			}
		}
		return false
	}
}

// startChurn, if on, replaces one of the three pods of each tenant's second app in turn, which no measured change touches.
func (w *workload) startChurn(t *testing.T, on bool) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var mover errgroup.Group
	mover.Go(func() error {
		ticks := time.Tick(100 * time.Millisecond)
		for ; on && ctx.Err() == nil; w.turns++ {
			slice := fleet.Endpoints(w.turns%w.Tenants, 1, 8080).(*discoveryv1.EndpointSlice)
			slice.Endpoints[0].Addresses = []string{fmt.Sprintf("198.19.%d.%d", w.turns>>8&255, w.turns&255)}
			if err := w.edit(slice)(t.Context()); err != nil {
				return err
			}
			<-ticks
		}
		return nil
	})
	return func() {
		cancel()
		require.NoError(t, mover.Wait())
	}
}

// awaitQuiet waits until nobody writes to the cluster, as a new controller does with status.
func (w *workload) awaitQuiet(t *testing.T) (quiet bool) {
	t.Helper()
	revision := func() int {
		var list corev1.NamespaceList
		require.NoError(t, w.cluster.Client.List(t.Context(), &list, client.Limit(1)))
		number, err := strconv.Atoi(list.ResourceVersion)
		require.NoError(t, err)
		return number
	}
	const ownWrites = 3 // The API server renews its leases.
	for deadline := time.Now().Add(*settle); !quiet && time.Now().Before(deadline); {
		before := revision()
		time.Sleep(4 * time.Second)
		quiet = revision()-before <= ownWrites
	}
	return quiet
}
