package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// takeover compares a running Kong with a translation. Whoever configured that Kong may have given the same
// matches another form, so routes are not paired: both sides answer the same requests.
type takeover struct {
	comparison
	running *kongstate.Running
	flavor  kongspec.RouterFlavor
	// noEndpoints says that an upstream with no targets may only lack its EndpointSlices.
	noEndpoints bool
	// faults holds the gravest finding of each object.
	faults map[store.Ref]*findings.Finding
	// rewrites holds the new paths that were taken out of request-transformers, to be compared by their results.
	rewrites map[*kongstate.Plugin]string
	// tlsGuard is the Lua that answers 404 over TLS on the traditional router, and httpOnly holds the routes that run it.
	tlsGuard   string
	httpOnly   map[*kongstate.Route]bool
	admissions map[admissionKey]*admission
	// ownPluginsDiffer holds the consumers whose plugins for every route are not the same on both sides.
	ownPluginsDiffer []*kongstate.Consumer
	// unprotected holds the addresses and Services that the running Kong serves with no protection.
	unprotected map[string]bool
}

// CompareRunning returns what changes for requests when a translation replaces the configuration of a running Kong.
// It takes charge of running. noEndpoints says that the objects lack EndpointSlices.
func CompareRunning(running *kongstate.Running, after *translator.Result, flavor kongspec.RouterFlavor, noEndpoints bool) []*Change {
	t := &takeover{
		running: running, flavor: flavor, noEndpoints: noEndpoints, faults: map[store.Ref]*findings.Finding{},
		rewrites: map[*kongstate.Plugin]string{}, admissions: map[admissionKey]*admission{}, unprotected: map[string]bool{},
		httpOnly: map[*kongstate.Route]bool{},
	}
	t.byKey = map[changeKey]*Change{}
	for _, finding := range slices.Backward(after.Findings) {
		t.faults[finding.Object()] = &finding
	}
	t.before, t.after = t.sides(after)
	t.findCallers()
	t.findUnprotected()
	t.compareRequests()
	t.compareConnections()
	t.compareRest()
	return sorted(t.changes)
}

// maxExamples is how many requests a change names for each route.
const maxExamples = 3

func (t *takeover) compareRequests() {
	for _, route := range slices.Concat(t.before.router().Unreadable, t.after.router().Unreadable) {
		t.addOn(route, Change{Kind: Unknown, Subject: "route", Detail: "its expression cannot be compared"})
	}
	type exchange struct{ before, after answer }
	var order []exchange
	requests := map[exchange][]router.Request{}
	before, after := t.answerer(t.before), t.answerer(t.after)
	for _, request := range router.Probes(lo.Union(t.after.State.Routes, t.before.State.Routes), t.flavor) {
		old, now := t.before.router().Highest(request), t.after.router().Highest(request)
		// Where a tie is settled by chance, and only today, the request may have any of its answers.
		if t.flavor != kongspec.Traditional || len(old) == 0 || len(now) > 1 {
			old = []*kongstate.Route{lo.FirstOrEmpty(old)}
		}
		for _, route := range old {
			e := exchange{before(route, request.Scheme), after(lo.FirstOrEmpty(now), request.Scheme)}
			if requests[e] == nil {
				order = append(order, e)
			}
			requests[e] = append(requests[e], request)
		}
	}
	for _, e := range order {
		slices.SortStableFunc(requests[e], func(a, b router.Request) int { return len(a.Path) - len(b.Path) })
		examples := lo.Uniq(lo.Map(requests[e], func(request router.Request, _ int) string { return request.String() }))
		if t.compareAnswers(e.before, e.after, slices.Clip(lo.Slice(examples, 0, maxExamples))) {
			t.comparePaths(e.before.route, e.after.route, requests[e])
		}
	}
}

// compareConnections pairs stream routes by protocol, server name and port.
func (t *takeover) compareConnections() {
	var names []string
	byConnection := func(s side) map[string]*kongstate.Route {
		routes := map[string]*kongstate.Route{}
		for _, route := range s.State.Routes {
			if route.IsStream() {
				for _, name := range router.Connections(route, t.flavor) {
					routes[name], names = cmp.Or(routes[name], route), append(names, name)
				}
			}
		}
		return routes
	}
	old, now := byConnection(t.before), byConnection(t.after)
	before, after := t.answerer(t.before), t.answerer(t.after)
	for _, name := range lo.Uniq(names) {
		t.compareAnswers(before(old[name], stream), after(now[name], stream), []string{name})
	}
}

// compareAnswers reports what differs for some requests, and whether they reach a backend on both sides.
func (t *takeover) compareAnswers(old, now answer, examples []string) (proxied bool) {
	// A Service that is scaled to zero comes back, so its routes count as served, unless the other side has pods already.
	if !old.proxied() && !now.proxied() && !lacksService(now.route) {
		old, now = old.withPods(), now.withPods()
	}
	change := Change{Kind: Changed, Subject: "requests", Requests: examples, Detail: fmt.Sprintf("they get %s in place of %s", now, old)}
	if now.route != nil {
		t.compareUnread(now.route, nil, t.after.Declared(now.route))
	}
	switch {
	case old.fails() && now.fails():
		if old.status != now.status {
			t.addOn(cmp.Or(now.route, old.route), change)
		}
	case now.fails():
		t.addOn(old.route, t.outage(change, old, now))
	case old.fails() || old.upgrades && now.proxied():
		change.Kind, change.Detail = Opened, fmt.Sprintf("they got %s, and now %s", old, t.describeServing(now))
		change.ProtectionLost = now.proxied() && (old.refuses || t.exposes(now.route))
		t.addOn(now.route, change)
	case old.outcome != now.outcome:
		if t.addOn(now.route, change); !old.upgrades && !now.upgrades {
			t.compareCallers(old, now, examples)
		}
	case !now.upgrades:
		if t.compareCallers(old, now, examples); now.proxied() {
			t.compareBackends(old.route, now.route, examples)
		}
	}
	return old.proxied() && now.proxied()
}

func (t *takeover) describeServing(a answer) string {
	text := "get " + a.String()
	if a.proxied() && a.route.Backend != nil {
		text = "reach " + describeBackend(a.route.Backend)
	}
	guards := lo.FilterMap(t.after.Chain(a.route).Runs, func(i *kongstate.Instance, _ int) (string, bool) { return i.Plugin.Type, protects(i) })
	switch {
	case a.upgrades:
		return text
	case len(guards) == 0:
		return text + " with no protection"
	}
	return text + " behind " + strings.Join(guards, ", ")
}

func (t *takeover) outage(change Change, old, now answer) Change {
	change.Kind, change.Outage, change.Detail = Refused, true, fmt.Sprintf("they get %s", now)
	switch {
	case now.route != nil && effect.Blocked(now.route):
		change.Kind, change.Detail = Blocked, whyBlocked(now.route)
	case now.route == nil || now.status == notFound:
		change.Kind = Removed
		if fault := t.faults[old.route.Source.WithoutGroup()]; fault != nil {
			change.Detail += fmt.Sprintf(": %s (%s)", fault.Message, fault.Reason)
		}
	}
	return change
}

func (t *takeover) findUnprotected() {
	answerOf := t.answerer(t.before)
	for _, route := range t.before.State.Routes {
		if answerOf(route, "https").withPods().proxied() && !slices.ContainsFunc(t.before.Chain(route).Runs, protects) {
			for _, name := range destinations(route.Backend) {
				t.unprotected[name] = true
			}
		}
	}
}

// exposes reports whether a route has no protection, and leads where no such route did.
func (t *takeover) exposes(route *kongstate.Route) bool {
	return !slices.ContainsFunc(t.after.Chain(route).Runs, protects) &&
		!slices.ContainsFunc(destinations(route.Backend), func(name string) bool { return t.unprotected[name] })
}

func lacksService(route *kongstate.Route) bool {
	return route != nil && lo.FromPtr(route.Blocked).Reason == findings.BackendNotFound
}
