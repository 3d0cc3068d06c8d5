// Package kongstate is the model that the stages of a translation pass on: Kong's entities, each with
// the Kubernetes object that it came from. It decides nothing.
package kongstate

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/kongspec/expression"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// KongState is a whole gateway configuration. Fields are left nil at a default that all versions of Kong share.
type KongState struct {
	Services       []*Service
	Routes         []*Route
	Upstreams      []*Upstream
	Consumers      []*Consumer
	ConsumerGroups []*ConsumerGroup
	Plugins        []*Instance
	Certificates   []*Certificate
	SNIs           []*SNI
	CACertificates []*CACertificate
	Vaults         []*Vault
	CustomEntities []*CustomEntity
	// License is nil if the gateway needs none, or has its own.
	License *License
	// HasBoundary says that some namespace is not trusted.
	HasBoundary bool
}

// Service is a Kong service.
type Service struct {
	kong.Service
	// Source is the object that holds the service's name.
	Source *store.Entry
	// Backends are the objects whose plugin lists apply to the service. They have to agree.
	Backends []*store.Entry
	// Facade is the KongServiceFacade, if any, whose annotations outrank those of the one backend.
	Facade *store.Entry
	// Policy is the KongUpstreamPolicy that the backends name, valid or not.
	Policy     *store.Entry
	Upstream   *Upstream
	ClientCert *Certificate
	// Problem is why no route may reach the service. It is rendered all the same, so that its plugin
	// instances stay as they are.
	Problem *findings.Finding

	// Routes lists the routes that name the service, blocked ones too. Build fills it in.
	Routes []*Route
	// Bindings holds the plugin references of the KongPluginBindings for the service. Package plugins fills it in.
	Bindings []*Reference
}

// Declarers returns the objects whose plugin lists apply to the service. A facade's list replaces its backend's.
func (s *Service) Declarers() []*store.Entry {
	switch {
	case s == nil:
		return nil
	case s.Facade != nil && len(MetadataOf(s.Facade).Plugins.Refs) > 0:
		return []*store.Entry{s.Facade}
	}
	return s.Backends
}

// Trust adds the id of a CA certificate, once.
func (s *Service) Trust(id *string) {
	if !slices.Contains(s.CACertificates, id) {
		s.CACertificates = append(s.CACertificates, id)
	}
}

// Route is a Kong route. It ends up served, Blocked or LeftOut.
type Route struct {
	kong.Route
	// Source is the object whose plugin list applies to the route, and Field the rule in it.
	Source *store.Entry
	Field  string
	// Backend is nil for a route that answers by itself.
	Backend *Service
	// NoBackend is set if the route should have a backend and has none.
	NoBackend *NoBackend
	// Filters are the plugins made from the route's own settings.
	Filters []*Plugin
	// ExtensionRefs are the plugins that the route's filters name.
	ExtensionRefs []ExtensionRef
	// Bindings holds the plugin references of the KongPluginBindings for the route. Package plugins fills it in.
	Bindings []*Reference
	// Admission says whose consumers get past the route's authentication. Package boundary fills it in.
	Admission Admission
	// Problem is the first reason that a stage has found not to serve the route.
	Problem *findings.Finding
	// Blocked is why the route answers 500 and has no service in Kong. Of the stages, only enforce sets it.
	Blocked *findings.Finding
	// Match is set for an HTTP route, unless it was read back from Kong.
	Match *Match
	// Condition is the tree of Expression, unless that was read back from Kong.
	Condition expression.And
	// Isolated holds the hostnames of the narrower listeners beside the route's own. It must not get their requests.
	Isolated []Host
	// LeftOut is set if Kong will not have the route. Such a route is in no KongState.
	LeftOut *LeftOut
	// Script runs for each of the route's requests.
	Script *Script
	// Guard is Lua that refuses the requests which the router gives to the route, but which came by another listener.
	Guard string
	// Guarded says that no other route may serve its requests, whatever their plugins: it is meant to
	// refuse them all, or has a protection that cannot be seen or applied.
	Guarded bool
	// Claim is how firmly the route holds its match against an identical one.
	Claim Claim
	// Schemes is set for a Gateway API route that takes HTTP requests.
	Schemes Schemes
	// Port, unless 0, is the only port on which such a route is served.
	Port int
	// RefusesTLS marks an HTTP-only route on the traditional router. That gives it both schemes, so Schemes has both.
	RefusesTLS bool
	// BarredFromTLS says of such a route that the HTTPS listener for its hosts would not have admitted it.
	BarredFromTLS bool
	// Upgrade is the status with which an HTTP-only route redirects to the same URL over HTTPS, or 0.
	Upgrade int
	// PriorityCopy marks a copy of a route that is only there to outrank other routes of its namespace.
	PriorityCopy bool
}

// NoBackend blocks a route, unless a plugin of its own answers and no Service that it names has plugins.
type NoBackend struct {
	Cause *findings.Finding
	// Services holds the Services that the route names and does not use, and Absent those that do not exist.
	Services []*store.Entry
	Absent   []store.Ref
}

// ExtensionRef is a filter that names a plugin.
type ExtensionRef struct {
	Name, Field string
}

// Claim says what becomes of a route whose match an older route has too.
type Claim uint8

const (
	// Shares stands beside an older route of its own namespace, and gives way to any other.
	Shares Claim = iota
	// Yields gives way to every older route.
	Yields
	// Widened gives way to every route: it lost a criterion that would have set it apart.
	Widened
)

// AddProblem records why the route must not be served, unless problem is nil. The first is kept.
func (r *Route) AddProblem(problem *findings.Finding) { r.Problem = cmp.Or(r.Problem, problem) }

// AddProblem records why no route may reach the service, unless problem is nil. The first is kept.
func (s *Service) AddProblem(problem *findings.Finding) { s.Problem = cmp.Or(s.Problem, problem) }

// Proxies reports whether requests that match the route can reach a service.
func (r *Route) Proxies() bool { return r.Backend != nil && r.Blocked == nil }

// IsListenersCatchAll reports whether the route only answers 404, to keep other routes from a listener's hostname.
func (r *Route) IsListenersCatchAll() bool { return r.Source.Type == store.Gateways.Kind }

// IsStream reports whether the route matches connections instead of HTTP requests.
func (r *Route) IsStream() bool {
	return len(r.Protocols) > 0 && slices.Contains(kongspec.StreamProtocols, *r.Protocols[0])
}

// IsWebSocket reports whether the route's protocols are ws and wss, which only Kong Enterprise has.
func (r *Route) IsWebSocket() bool {
	return len(r.Protocols) > 0 && kongspec.IsWebSocket(*r.Protocols[0])
}

// Upstream is a Kong upstream with its targets.
type Upstream struct {
	kong.Upstream
	Targets []kong.Target
	// Source is the KongUpstream. It is nil for one that is part of a Service.
	Source *store.Entry
}

// Consumer is a Kong consumer.
type Consumer struct {
	kong.Consumer
	Source      *store.Entry
	Credentials Credentials
	Groups      []*ConsumerGroup
	// Final is set while a stage withholds a name. The ids of the consumer's plugins follow from it.
	Final *kong.Consumer
}

// ConsumerGroup is a Kong consumer group.
type ConsumerGroup struct {
	kong.ConsumerGroup
	Source *store.Entry
}

// Vault is a Kong vault.
type Vault struct {
	kong.Vault
	Source *store.Entry
}

// License is a license of Kong Enterprise.
type License struct {
	kong.License
	// Source is nil for one that comes from Konnect, or that the gateway had already.
	Source *store.Entry
}

// KonnectLicense stands for Konnect's license among what Kong has rejected. No object can have its name.
var KonnectLicense = store.KongLicenses.Ref("", "(from Konnect)")

// CustomEntity is an entity of a type that a plugin defines.
type CustomEntity struct {
	Source *store.Entry
	Type   string
	// Fields is shared by the entities of one Source.
	Fields map[string]jsontext.Value
	// Parent is what the entity belongs to. It may be empty, and has no group.
	Parent Scope
}

// Script is Lua that does for a route what no bundled plugin can be configured to do.
type Script struct {
	// Lua runs before the backend is called, and OnResponse before the response's headers are sent. Either may be empty.
	Lua, OnResponse string
	// Purpose completes "it cannot". A script without one is left out if it cannot run.
	Purpose string
}

// IsDisabled reports whether Kong will drop the route, because its service is not enabled.
func (r *Route) IsDisabled() bool {
	return r.Backend != nil && r.Problem == nil && !lo.FromPtrOr(r.Backend.Enabled, true)
}

// LacksTargets reports whether a service that is otherwise sound has an empty upstream.
func (s *Service) LacksTargets() bool {
	return s.Upstream != nil && len(s.Upstream.Targets) == 0 && s.Problem == nil
}
