package diff

import (
	"sync"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

// side is one of the two translations.
type side struct {
	*effect.Index
	consumers map[store.Ref]*kongstate.Consumer
	// router is needed only if a route's match comes, goes or changes.
	router func() *router.Router
}

func newSide(index *effect.Index, flavor kongspec.RouterFlavor) side {
	// A route may be blocked only because its Secrets are kept elsewhere, so its plugins still count.
	index.Unblocked = true
	return side{
		Index:     index,
		consumers: lo.KeyBy(index.State.Consumers, func(consumer *kongstate.Consumer) store.Ref { return consumer.Source.Ref }),
		router:    sync.OnceValue(func() *router.Router { return router.New(index.State.Routes, flavor) }),
	}
}

type comparison struct {
	before, after side
	changeList
	// overriders holds, by type of plugin, the consumers that newly bring one to every route.
	overriders  map[string][]overrider
	overrides   map[overrideKey]*Change
	declaredFor func() map[store.Ref]map[store.Ref]bool
	differences map[audiencePair][]string
	guards      func() map[store.Ref][]backendGuard
}

// Compare returns what changes from one translation to the other, on each of their gateways. touched
// tells the namespaces in which an object differs.
func Compare(before, after *translator.Result, flavor kongspec.RouterFlavor, touched map[string]bool) (changes []*Change) {
	old, now := effect.Of(before), effect.Of(after)
	for _, gateway := range effect.Gateways(old, now) {
		c := &comparison{
			before: newSide(old.Gateway(gateway), flavor), after: newSide(now.Gateway(gateway), flavor),
			changeList: changeList{byKey: map[changeKey]*Change{}}, overriders: map[string][]overrider{}, overrides: map[overrideKey]*Change{},
			differences: map[audiencePair][]string{},
		}
		c.guards = sync.OnceValue(c.findGuards)
		c.declaredFor = sync.OnceValue(c.findDeclared)
		c.compareOwnPlugins()
		c.compareRoutes()
		c.compareEntities()
		for _, change := range c.changes {
			change.ControlPlane, change.Untouched = gateway, !touched[change.Namespace]
		}
		changes = append(changes, c.changes...)
	}
	return sorted(changes)
}
