package routing

import (
	"slices"
	"sync"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// blockStreamFallbacks also covers the TLSRoutes with wildcards, because Kong ranks all wildcards alike.
func (a *arrangement) blockStreamFallbacks(routes []*route) {
	for _, f := range a.streamFallbacks(routes, a.LeftOut) {
		a.blockFallback(f)
	}
	wildcards := lo.Filter(routes, func(r *route, _ int) bool {
		return r.Source.Type == store.TLSRoutes.Kind && slices.ContainsFunc(r.SNIs, isWide)
	})
	for _, f := range a.streamFallbacks(wildcards, wildcards) {
		a.block(f.route, findings.Errorf(findings.UnsupportedValue,
			"it is blocked, because Kong cannot rank it below the narrower wildcard of %s, whose plugins it lacks", f.leftOut.Source.Ref).At(f.route.Field))
	}
}

func isWide(host *string) bool { return kongspec.IsWide(*host) }

func isUDP(r *route) bool { return *r.Protocols[0] == "udp" }

// streamFallbacks is fallbacks for the routes that match connections.
func (a *arrangement) streamFallbacks(routes, leftOut []*route) (found []fallback) {
	streams := sync.OnceValue(func() map[string][]*route {
		return lo.GroupBy(lo.Filter(routes, func(r *route, _ int) bool { return r.IsStream() }), namespaceOf)
	})
	for _, lost := range leftOut {
		if !lost.IsStream() || !a.Protection.IsProtected(lost) {
			continue
		}
		for _, r := range streams()[namespaceOf(lost)] {
			if r != lost && a.mayServe(r) && getsConnections(lost, r) && a.Protection.Protects(lost, r) {
				found = append(found, fallback{route: r, leftOut: lost})
			}
		}
	}
	return found
}

// getsConnections reports whether a route may match a connection that a lost one does, and is not the more specific.
func getsConnections(lost, r *route) bool {
	samePort := func(own *kong.CIDRPort) bool {
		return slices.ContainsFunc(r.Destinations, func(other *kong.CIDRPort) bool {
			return own.Port == nil || other.Port == nil || *own.Port == *other.Port
		})
	}
	covered := func(name *string) bool {
		return slices.ContainsFunc(kongstate.OrAnything(r.SNIs), func(pattern *string) bool { return kongspec.Covers(*pattern, *name) })
	}
	return isUDP(lost) == isUDP(r) &&
		(len(lost.Destinations) == 0 || len(r.Destinations) == 0 || slices.ContainsFunc(lost.Destinations, samePort)) &&
		(lo.FromPtr(lost.LeftOut).AnyHost || slices.ContainsFunc(kongstate.OrAnything(lost.SNIs), covered))
}
