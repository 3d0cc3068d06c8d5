package kongstate

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

// protection is the plugins that are declared for a route. It is worked out apart from the references,
// because matches are settled before those are resolved.
type protection struct {
	// plugins holds the one of each type that would run.
	plugins map[string]*Plugin
	// unresolved says that a plugin is denied, missing or invalid, or may be hidden by a defect.
	unresolved bool
	// bound holds the route's object and Services that a binding may depend on.
	bound []store.Ref
}

func (b *Builder) protectionOf(route *Route) *protection {
	if known := b.protections[route]; known != nil {
		return known
	}
	p := &protection{}
	add := func(referrer *store.Entry, ref annotations.PluginRef) {
		row := &Reference{From: referrer, To: store.KongPlugins.Ref(cmp.Or(ref.Namespace, referrer.Namespace), ref.Name)}
		if ref.Malformed != nil || b.findPlugin(row, ref.Namespace == "") != nil {
			p.unresolved = true
		} else if plugin := row.Plugin; !plugin.Disabled && p.plugins[plugin.Type] == nil {
			put(&p.plugins, plugin.Type, plugin)
		}
	}
	for _, filter := range route.ExtensionRefs {
		add(route.Source, annotations.PluginRef{Name: filter.Name})
	}
	lack := lo.FromPtr(route.NoBackend)
	for _, declarer := range slices.Concat([]*store.Entry{route.Source}, lo.FromPtr(route.Backend).Backends, lack.Services) {
		for _, ref := range store.Derive(declarer, describe).plugins.refs {
			add(declarer, ref)
		}
		if declarer.Defect != nil {
			p.unresolved = true
		}
		// A binding to a route object may be for one of its Services only.
		if b.isBound(declarer.Ref) || b.isBound(route.Source.Ref) {
			p.bound = append(p.bound, declarer.Ref)
		}
	}
	p.bound = append(p.bound, lo.Filter(lack.Absent, func(service store.Ref, _ int) bool { return b.isBound(service) })...)
	put(&b.protections, route, p)
	return p
}

func (b *Builder) isBound(object store.Ref) bool {
	return b.declared.bound[OfAnyKind(object.Namespace, object.Name)]
}

// isProtected reports whether a route declares anything that another route might lack.
func (b *Builder) isProtected(route *Route) bool {
	p := b.protectionOf(route)
	return route.Guarded || p.unresolved || len(p.plugins) > 0 || len(p.bound) > 0
}

// protects reports whether a request for a route might skip a plugin or a refusal if the other got it.
func (b *Builder) protects(route, other *Route) bool {
	own, theirs := b.protectionOf(route), b.protectionOf(other)
	if route.Guarded || own.unresolved || !lo.Every(theirs.bound, own.bound) {
		return true
	}
	for pluginType, plugin := range own.plugins {
		replaces := func(filter *Plugin) bool { return filter.Type == pluginType }
		if theirs.plugins[pluginType] != plugin || slices.ContainsFunc(other.Filters, replaces) && !slices.ContainsFunc(route.Filters, replaces) {
			return true
		}
	}
	return false
}

// mayServe reports whether a route could answer a request with anything but an error.
func (b *Builder) mayServe(route *Route) bool {
	if route.Blocked != nil || route.Source.Type == store.Gateways.Kind || route.isDisabled() {
		return false
	}
	if route.NoBackend == nil {
		return true
	}
	p := b.protectionOf(route)
	return len(p.bound) > 0 || slices.ContainsFunc(lo.Keys(p.plugins), kongspec.MayAnswer)
}

// isDisabled reports whether Kong will drop the route, because its service is not enabled.
func (r *Route) isDisabled() bool { return r.Proxies() && !lo.FromPtrOr(r.Backend.Enabled, true) }
