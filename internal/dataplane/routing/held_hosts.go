package routing

import (
	"cmp"
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Kong can put a match with more kinds of criteria first, even if it has a wildcard host or none. On a host that
// does not admit it, such a match is left out whatever its age: one that was planted
// early, or edited into an old object, would otherwise take the requests of every later host.

// Hosts knows who may take the requests for a named host.
type Hosts interface {
	// Limits reports whether there may be a host that does not admit an object.
	Limits(*store.Entry) bool
	Admits(object *store.Entry, bareHost string) bool
}

// outranksHosts returns a quick test for whether a route, as declared, could rank above one of those with a named host.
func (a *arrangement) outranksHosts(routes []*route) func(*route) bool {
	pathSuffices := a.Flavor == kongspec.Traditional || slices.ContainsFunc(routes, func(r *route) bool {
		// Kong gives a named host its rank only if the route has no wildcard beside it.
		return len(r.Hosts) > 0 && len(r.Paths) == 0 || len(r.Hosts) > 1 && slices.ContainsFunc(r.Hosts, isWide)
	})
	return func(r *route) bool { return pathSuffices || hasFurtherCriteria(r) || r.Schemes == kongstate.Plain }
}

func (a *arrangement) isLimited(r *route) bool { return a.Hosts != nil && a.Hosts.Limits(r.Source) }

// wideHostsThatMayOutrank returns the wide hosts on which routes that were written for Kong have to be ordered too.
func (a *arrangement) wideHostsThatMayOutrank(routes []*route) map[string]bool {
	hosts, outranks := map[string]bool{}, a.outranksHosts(routes)
	for _, r := range routes {
		if r.IsStream() || r.IsGatewayAPI() || !outranks(r) || !a.isLimited(r) {
			continue
		}
		for _, host := range kongstate.OrAnything(r.Hosts) {
			if isWide(host) {
				hosts[kongspec.BareHost(*host)] = true
			}
		}
	}
	return hosts
}

// isKeptFrom reports whether an entry with a wide host must never get the requests of another namespace's named one.
func (a *arrangement) isKeptFrom(wide, named entry) bool {
	return kongspec.IsWide(wide.host) && !kongspec.IsWide(named.host) && namespaceOf(wide.route) != namespaceOf(named.route) &&
		!wide.isCatchAll() && !named.isCatchAll() && a.isLimited(wide.route) && !a.Hosts.Admits(wide.route.Source, named.host)
}

// leaveOutOnHeldHosts follows admission, when it is known which matches are in and which are raised.
func (ad *admission) leaveOutOnHeldHosts(routes []*route, wide []*match, leftOut map[*route]map[int]*findings.Finding) {
	outranks, raised := ad.outranksHosts(routes), map[*match]bool{}
	for key := range ad.raised {
		raised[key.match] = true
	}
	for _, m := range wide {
		if !ad.admitted[m] || m.isCatchAll() || !raised[m] && !outranks(m.route) || !ad.isLimited(m.route) {
			continue
		}
		if refusal := ad.heldHostRefusal(m); refusal != nil {
			lazy.Map(leftOut, m.route)[m.path.Order] = ad.Report(m.route.Source, refusal.At(cmp.Or(m.path.Field, m.route.Field)))
		}
	}
}

func (ad *admission) heldHostRefusal(m *match) (refusal *findings.Finding) {
	t, namespace := trial{admission: ad}, namespaceOf(m.route)
	if ad.overlaps[namespace] > 2*maxOverlaps {
		return ad.cannotOrder(findings.Error,
			"compare so many matches that have a wildcard host or none with other namespaces' hosts, so this match is left out")
	}
	entries := slices.Collect(m.entries)
	// On a narrower wildcard it may be raised higher.
	for _, host := range ad.narrowerHosts[m] {
		for _, form := range m.path.Forms {
			entries = append(entries, entry{m, host, form})
		}
	}
	for _, e := range entries {
		isHarmless := ad.index.searchWithin(e, func(named entry) bool {
			ad.overlaps[namespace]++
			takes := func(scheme kongstate.Schemes) bool {
				_, wrong := t.misorders(named, e, scheme)
				return wrong && ad.mustBeat(named.match, m, scheme)
			}
			if ad.admitted[named.match] && ad.isKeptFrom(e, named) && slices.ContainsFunc(ad.schemes, takes) {
				refusal = findings.Errorf(findings.HostnameNotOwned, "Kong would give this match requests for a hostname that another namespace holds").
					SoLeftOut("; name its hosts in place of a wildcard or none, or match on fewer things").
					WithHint("%s has those requests; its namespace can share the host with a grant, or the cluster's owner can trust %s", named.route.Source.Ref, namespace)
			}
			return refusal == nil
		})
		if !isHarmless {
			break
		}
	}
	return refusal
}
