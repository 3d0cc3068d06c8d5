// Package fleet generates the workloads of the benchmarks: many tenants on one gateway.
package fleet

import (
	"fmt"
	"io"
	"math/rand/v2"

	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/store"
)

// Shape is a kind of workload.
type Shape string

const (
	// Shared gives each tenant 10 Services with an Ingress and 3 endpoints each, 10 key-auth consumers
	// and a rate limit. Services take key-auth and cors from the platform namespace, and consumers
	// join the next tenant's rate limit, each by a grant.
	Shared Shape = "shared"
	// Local has the same plugin instances from KongPlugins in each tenant's own namespace.
	Local Shape = "local"
	// HTTPRoutes is Shared with HTTPRoutes on one Gateway instead of Ingresses, and no consumers.
	HTTPRoutes Shape = "httproutes"
	// Consumers gives each tenant one Service behind a shared jwt plugin, and 200 JWT consumers.
	Consumers Shape = "consumers"
)

// Shapes lists them all.
var Shapes = []Shape{Shared, Local, HTTPRoutes, Consumers}

// Platform is the namespace of what tenants share.
const Platform = "platform"

// Fleet describes one workload. Equal fleets give equal objects.
type Fleet struct {
	Shape   Shape
	Tenants int
	// Seed varies the credentials and the order of the tenants.
	Seed uint64
}

// Pairs returns every shape at two sizes, ten times apart.
func Pairs() (fleets []Fleet) {
	for _, shape := range Shapes {
		small := 100
		if shape == Consumers {
			small = 10
		}
		fleets = append(fleets, Fleet{shape, small, 1}, Fleet{shape, 10 * small, 1})
	}
	return fleets
}

func (f Fleet) String() string { return fmt.Sprintf("%s/%d", f.Shape, f.Tenants) }

// Tenant returns the namespace of a tenant.
func Tenant(tenant int) string { return fmt.Sprintf("team-%d", tenant) }

// Apps returns how many Services each tenant has.
func (f Fleet) Apps() int {
	if f.Shape == Consumers {
		return 1
	}
	return 10
}

func (f Fleet) consumers() int {
	return map[Shape]int{Shared: 10, Local: 10, Consumers: 200}[f.Shape]
}

// Objects returns the workload, each namespace before what is in it.
func (f Fleet) Objects() []store.Object {
	random := rand.New(rand.NewPCG(f.Seed, 0)) //nolint:gosec // A workload must be repeatable.
	var objects []store.Object
	if f.Shape != Local {
		objects = append(append(objects, namespace(Platform)), f.commonPlugins(Platform)...)
	}
	if f.Shape == HTTPRoutes {
		objects = append(objects, gatewayClass(), gateway())
	}
	for tenant := range f.Tenants {
		objects = append(objects, namespace(Tenant(tenant)))
	}
	for _, tenant := range random.Perm(f.Tenants) {
		objects = append(objects, f.tenant(tenant, random)...)
	}
	return objects
}

func (f Fleet) tenant(tenant int, random *rand.Rand) []store.Object {
	objects := []store.Object{Limit(tenant, 100+tenant)}
	limit := "limit"
	if f.Shape == Local {
		objects = append(objects, f.commonPlugins(Tenant(tenant))...)
	} else {
		objects = append(objects, ServiceGrant(tenant))
	}
	if f.Shape == Shared {
		neighbour := Tenant((tenant + 1) % f.Tenants)
		objects, limit = append(objects, grant(neighbour, store.KongGroup, "KongConsumer", tenant)), neighbour+":limit"
	}
	for app := range f.Apps() {
		objects = append(objects, f.service(tenant, app), Endpoints(tenant, app, 8080), f.Route(tenant, app, appName(app)))
	}
	for index := range f.consumers() {
		objects = append(objects, f.consumer(tenant, index, limit, random)...)
	}
	return objects
}

// Entries returns the objects that a translation reads.
func (f Fleet) Entries() []*store.Entry {
	var entries []*store.Entry
	for _, object := range f.Objects() {
		if kind := store.KindOf(object); kind != nil {
			entries = append(entries, kind.Entry(object, nil))
		}
	}
	return entries
}

// WriteYAML writes the workload as multi-document YAML.
func (f Fleet) WriteYAML(w io.Writer) error {
	for _, object := range f.Objects() {
		text, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}
