package plugins

import (
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

// Protections tells which plugins are declared for routes. It records no reference and reports nothing,
// because matches are settled before references are resolved.
type Protections struct {
	catalog *Catalog
	// bound holds the routes and services that bindings name, as OfAnyKind gives them.
	bound   map[store.Ref]bool
	byRoute map[*kongstate.Route]*protection
}

// NewProtections takes every binding, even one that has a Problem: its route or service must not go unprotected.
func NewProtections(catalog *Catalog, bindings []*kongstate.Binding) *Protections {
	bound := map[store.Ref]bool{}
	for _, binding := range bindings {
		bound[kongstate.OfAnyKind(binding.Route.Namespace, binding.Route.Name)] = true
		bound[kongstate.OfAnyKind(binding.Service.Namespace, binding.Service.Name)] = true
	}
	return &Protections{catalog: catalog, bound: bound, byRoute: map[*kongstate.Route]*protection{}}
}

// protection is the plugins that are declared for one route.
type protection struct {
	// plugins holds the one of each type that would run.
	plugins map[string]*kongstate.Plugin
	// unresolved says that a plugin is denied, missing or invalid, or may be hidden by a defect.
	unresolved bool
	// bound holds the route's object and Services that a binding may depend on.
	bound []store.Ref
}

func (ps *Protections) protectionOf(route *kongstate.Route) *protection {
	if known := ps.byRoute[route]; known != nil {
		return known
	}
	p := &protection{plugins: map[string]*kongstate.Plugin{}}
	add := func(referrer *store.Entry, ref annotations.PluginRef) {
		if row := ps.catalog.Peek(referrer, ref); row.Problem != nil {
			p.unresolved = true
		} else if plugin := row.Plugin; !plugin.Disabled && p.plugins[plugin.Type] == nil {
			p.plugins[plugin.Type] = plugin
		}
	}
	for _, filter := range route.ExtensionRefs {
		add(route.Source, annotations.PluginRef{Name: filter.Name})
	}
	lack := lo.FromPtr(route.NoBackend)
	own, service := []*store.Entry{route.Source}, lo.FromPtr(route.Backend)
	for _, declarer := range slices.Concat(own, route.Backend.Declarers(), lack.Services) {
		for _, ref := range kongstate.MetadataOf(declarer).Plugins.Refs {
			add(declarer, ref)
		}
	}
	p.unresolved = p.unresolved || service.Facade != nil && service.Facade.Defect != nil
	for _, declarer := range slices.Concat(own, service.Backends, lack.Services) {
		if declarer.Defect != nil {
			p.unresolved = true
		}
		// A binding to a route object may be for one of its Services only.
		if ps.isBound(declarer.Ref) || ps.isBound(route.Source.Ref) {
			p.bound = append(p.bound, declarer.Ref)
		}
	}
	p.bound = append(p.bound, lo.Filter(lack.Absent, func(service store.Ref, _ int) bool { return ps.isBound(service) })...)
	ps.byRoute[route] = p
	return p
}

func (ps *Protections) isBound(object store.Ref) bool {
	return ps.bound[kongstate.OfAnyKind(object.Namespace, object.Name)]
}

// IsProtected reports whether a route declares anything that another route might lack.
func (ps *Protections) IsProtected(route *kongstate.Route) bool {
	p := ps.protectionOf(route)
	return route.Guarded || p.unresolved || len(p.plugins) > 0 || len(p.bound) > 0
}

// Protects reports whether a request for a route might skip a plugin or a refusal if the other got it.
func (ps *Protections) Protects(route, other *kongstate.Route) bool {
	own, theirs := ps.protectionOf(route), ps.protectionOf(other)
	if route.Guarded || own.unresolved || !lo.Every(theirs.bound, own.bound) {
		return true
	}
	for pluginType, plugin := range own.plugins {
		replaces := func(filter *kongstate.Plugin) bool { return filter.Type == pluginType }
		if theirs.plugins[pluginType] != plugin || slices.ContainsFunc(other.Filters, replaces) && !slices.ContainsFunc(route.Filters, replaces) {
			return true
		}
	}
	return false
}

// MayServe reports whether a route could answer a request with anything but an error.
func (ps *Protections) MayServe(route *kongstate.Route) bool {
	if route.Problem != nil || route.IsListenersCatchAll() || route.IsDisabled() {
		return false
	}
	if route.NoBackend == nil {
		return true
	}
	p := ps.protectionOf(route)
	return len(p.bound) > 0 || slices.ContainsFunc(lo.Keys(p.plugins), kongspec.MayAnswer)
}

// SkipsServicePlugins reports whether plugins are declared for a Service that a route names and does not use.
func (ps *Protections) SkipsServicePlugins(lack *kongstate.NoBackend) bool {
	return slices.ContainsFunc(lack.Absent, ps.isBound) || slices.ContainsFunc(lack.Services, func(service *store.Entry) bool {
		return service.Defect != nil || ps.isBound(service.Ref) || len(kongstate.MetadataOf(service).Plugins.Refs) > 0
	})
}
