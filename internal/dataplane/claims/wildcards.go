package claims

import (
	"cmp"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// Where Kong would put a wildcard's match above a named host, the one that came later gives way. An object's age
// cannot say which that is, since an old one can be edited. So translations number what arrives, and pass that on.
// What gives way gets no number, and so stays later.

// Precedes reports whether a route's match with a wildcard was there before another's namespace used a named host.
func (h *Hosts) Precedes(wide *kongstate.Route, match string, named *kongstate.Route, bareHost string) bool {
	name := kongstate.HostIn(named.Source.Namespace, bareHost)
	h.numberHosts()
	if own, theirs := h.arrivalOf(match), h.arrivalOf(name); own != theirs {
		return own < theirs
	}
	if h.isInKong(named) || h.isInKong(wide) {
		return !h.isInKong(named)
	}
	// Files have no ages, and there the host stays.
	first, created := cmp.Or(h.firstUses()[name].object, named.Source).Object.GetCreationTimestamp(), wide.Source.Object.GetCreationTimestamp()
	return !created.IsZero() && (first.IsZero() || created.Before(&first))
}

// Keep notes for the next translation that a route's match with a wildcard stays, and which hosts, made by HostIn, give way to it.
func (h *Hosts) Keep(wide *kongstate.Route, match string, later []string) {
	h.numberHosts()
	h.in.Holders[kongstate.Arrival][match] = kongstate.Holder{Owner: &wide.Source.Ref, Index: h.arrivalOf(match)}
	for _, name := range later {
		delete(h.in.Holders[kongstate.Arrival], name)
	}
}

// numberHosts waits until it is needed, for most clusters have no such wildcard. Hosts that Kong had before there were numbers get 0.
func (h *Hosts) numberHosts() {
	if h.in.Holders[kongstate.Arrival] != nil {
		return
	}
	arrivals, isFirst := map[string]kongstate.Holder{}, len(h.in.Options.Accepted.Holders[kongstate.Arrival]) == 0
	for name, use := range h.firstUses() {
		arrival := kongstate.Holder{Owner: &use.object.Ref}
		if !isFirst || tenure(h.in, use) == 0 {
			arrival.Index = h.arrivalOf(name)
		}
		arrivals[name] = arrival
	}
	h.in.Holders[kongstate.Arrival] = arrivals
}

func firstUses(uses []hostUse) map[string]hostUse {
	first := make(map[string]hostUse, len(uses))
	for _, use := range uses {
		if name := kongstate.HostIn(use.object.Namespace, use.host); first[name].object == nil || store.CompareAge(use.object, first[name].object) < 0 {
			first[name] = use
		}
	}
	return first
}

func (h *Hosts) arrivalOf(name string) int {
	if known, found := h.in.Options.Accepted.Holders[kongstate.Arrival][name]; found {
		return known.Index
	}
	return h.nextArrival()
}

func (h *Hosts) isInKong(route *kongstate.Route) bool {
	owner, held := h.in.Options.Accepted.Holder(kongstate.RouteName, *route.Name)
	return held && owner == route.Source.Ref
}

func nextArrival(last kongstate.Memory) (highest int) {
	for _, known := range last.Holders[kongstate.Arrival] {
		highest = max(highest, known.Index)
	}
	return highest + 1
}
