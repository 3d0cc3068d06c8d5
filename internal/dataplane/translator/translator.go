// Package translator holds the one pure function that does all the deciding: objects in; Kong
// state, findings and references out. It turns route objects and their backends into services and
// routes, and leaves the rest to package kongstate.
package translator

import (
	"cmp"

	"github.com/kongrant/kongrant/internal/dataplane/gateway"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/operator"
	"github.com/kongrant/kongrant/internal/store"
)

// Options holds everything besides the objects that a translation depends on.
type Options = kongstate.Options

// Result is everything that a translation decided.
type Result struct {
	*kongstate.Result
	// Statuses is what the status of our Gateway API objects should say.
	Statuses gateway.Statuses
	// Operator is what was decided about Kong Operator's kinds.
	Operator operator.Outcome
}

// Check fails if the result must not be given to a gateway, or be taken for what a gateway would do.
func (r *Result) Check() error { return cmp.Or(r.Operator.Check(), r.Unfit) }

// translation is the working state of one call of Translate.
type translation struct {
	*kongstate.Builder
	gateways *gateway.Set
	// ingressServices holds the one Kong service for each Service port that Ingresses name.
	ingressServices map[backendKey]*kongstate.Service
}

// Translate decides the configuration for the objects in a store. It does no I/O, and the same
// objects and options give the same result in whatever order they were stored.
func Translate(objects *store.Store, options Options) *Result {
	snapshot := operator.View(objects.Snapshot(), options)
	t := &translation{
		Builder:         kongstate.NewBuilder(snapshot, options),
		ingressServices: make(map[backendKey]*kongstate.Service, store.Ingresses.Count(snapshot)),
	}
	t.translateIngresses()
	t.translateGateways()
	entities := operator.Start(t.Builder)
	built := t.Build()
	return &Result{Result: built, Statuses: t.gateways.Statuses(built), Operator: entities.Finish(built)}
}
