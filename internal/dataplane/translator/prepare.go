package translator

import (
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

// Preparer returns a function that derives ahead what Translate would from an object of a numerous
// kind. It changes no result. A loader that calls it does that work on all its processors, and
// while the object is in their cache.
func Preparer(flavor kongspec.RouterFlavor) func(*store.Entry) {
	return func(object *store.Entry) {
		switch object.Type {
		case store.Ingresses.Kind:
			store.DeriveWith(object, pathSyntax{flavor: flavor}, readRules)
			store.DeriveWith(object, flavor, routeSettings)
		case store.HTTPRoutes.Kind:
			store.DeriveWith(object, flavor, readRoute)
			store.DeriveWith(object, flavor, routeSettings)
		case store.Services.Kind:
			store.Derive(object, serviceSettings)
		case store.EndpointSlices.Kind:
			store.Derive(object, readyAddresses)
		}
		kongstate.Prepare(object)
	}
}
