package translator

import (
	"github.com/kongrant/kongrant/internal/dataplane/backends"
	"github.com/kongrant/kongrant/internal/dataplane/consumers"
	"github.com/kongrant/kongrant/internal/dataplane/gatewayroutes"
	"github.com/kongrant/kongrant/internal/dataplane/ingress"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/plugins"
	"github.com/kongrant/kongrant/internal/dataplane/routesettings"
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
			ingress.Prepare(object, flavor)
			routesettings.Of(object, flavor)
			kongstate.MetadataOf(object)
		case store.HTTPRoutes.Kind:
			gatewayroutes.Prepare(object, flavor)
			kongstate.MetadataOf(object)
		case store.Services.Kind:
			backends.SettingsOf(object)
			kongstate.MetadataOf(object)
		case store.EndpointSlices.Kind:
			backends.Prepare(object)
		case store.KongConsumers.Kind, store.Secrets.Kind:
			consumers.Prepare(object)
		case store.KongPlugins.Kind:
			plugins.Prepare(object)
		}
	}
}
