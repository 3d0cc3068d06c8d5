package routing

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/pkg/findings"
)

// The traditional routers give an HTTPS-only route plain requests too, which Kong answers with 426 or with the
// route's https_redirect_status_code. So each route that overlaps a redirect to HTTPS gets that redirect's status.
//
// The Lua router also gives an HTTP-only route requests over TLS, which its guard refuses. So there an HTTP-only
// match makes way for a match that redirects in its place, or that would otherwise get no request at all.

type hostAndPath struct{ host, path string }

func isHTTPOnly(r *route) bool { return r.RefusesTLS || r.Schemes == kongstate.Plain }

func needsFitting(r *route) bool { return r.RefusesTLS || r.Upgrade != 0 }

// fitHTTPOnlyRoutes returns the routes without the HTTP-only matches that have made way.
func (a *arrangement) fitHTTPOnlyRoutes(oldestFirst []*route) []*route {
	if a.Flavor == kongspec.Expressions || !slices.ContainsFunc(oldestFirst, needsFitting) {
		return oldestFirst
	}
	matches := matchesOf(oldestFirst, everywhere)
	f := &fitting{
		arrangement: a, index: newOverlapIndex(matches), overlaps: map[string]int{},
		removed: map[*route]map[hostAndPath]bool{}, warned: map[*route]bool{},
	}
	// The highest redirect comes first, and its status stays.
	for _, m := range slices.Backward(matches) {
		if needsFitting(m.route) {
			for e := range m.entries {
				f.fit(e)
			}
		}
	}
	return lo.FlatMap(oldestFirst, func(r *route, _ int) []*route {
		if f.removed[r] == nil {
			return []*route{r}
		}
		return a.remainder(r, func(host, path string) bool { return !f.removed[r][hostAndPath{host, path}] })
	})
}

type fitting struct {
	*arrangement
	index overlapIndex
	// overlaps counts the pairs that were compared for each namespace.
	overlaps map[string]int
	removed  map[*route]map[hostAndPath]bool
	warned   map[*route]bool
}

func (f *fitting) fit(plain entry) {
	for other := range f.index.overlapping(plain) {
		if f.overlaps[namespaceOf(plain.route)]++; f.overlaps[namespaceOf(plain.route)] > maxOverlaps {
			f.leaveOutPlain(plain, f.cannotOrder(findings.Error, "compare so many HTTP-only matches with those for HTTPS, so this match is left out"))
			return
		}
		if isHTTPOnly(other.route) {
			continue
		}
		redirects := redirectInPlaceOf(plain, other)
		outranks := plain.precedence >= other.precedence && !other.isCatchAll()
		switch {
		case !plain.route.RefusesTLS:
		case outranks && redirects:
			f.remove(plain)
		case outranks && f.mustMakeWay(plain, other):
			f.leaveOutPlain(plain, f.cannotOrder(findings.Error, "keep this HTTP-only match from the HTTPS requests of another route").SoLeftOut(""))
		case !redirects && (outranks || other.route.Schemes == kongstate.Secure) && !f.warned[plain.route]:
			f.warned[plain.route] = true
			f.report(plain, f.cannotOrder(findings.Warning, "tell HTTP from HTTPS where this HTTP-only match overlaps one for HTTPS, "+
				"so there the more specific of the two refuses the other's requests"))
		}
	}
}

// redirectInPlaceOf has a route answer plain requests as a redirect to HTTPS would, and reports whether it now does.
func redirectInPlaceOf(redirect, other entry) bool {
	r := other.route
	if redirect.route.Upgrade == 0 || r.IsGRPC() {
		return false
	}
	isRedirected := func(host *string) bool {
		return slices.ContainsFunc(redirect.hosts, func(own *string) bool { return kongspec.Covers(*own, kongspec.BareHost(*host)) })
	}
	// A route for both schemes can lose its plain requests to the redirect only by refusing them all.
	if redirect.route.RefusesTLS && namespaceOf(r) == namespaceOf(redirect.route) && lowestFirst(redirect.match, other.match) > 0 &&
		!other.isCatchAll() && lo.EveryBy(kongstate.OrAnything(r.Hosts), isRedirected) {
		r.Protocols = []*string{new("https")}
	}
	if len(r.Protocols) != 1 || *r.Protocols[0] != "https" {
		return false
	}
	r.HTTPSRedirectStatusCode = cmp.Or(r.HTTPSRedirectStatusCode, &redirect.route.Upgrade)
	return true
}

// mustMakeWay reports whether an HTTP-only match may not stand before a lower one that takes HTTPS.
func (f *fitting) mustMakeWay(plain, other entry) bool {
	hidesWhole := precedenceOf(plain.route, "", plain.path) <= precedenceOf(other.route, "", other.path)
	sameHost := !isNarrower(plain.host, other.host)
	if namespaceOf(plain.route) == namespaceOf(other.route) {
		return hidesWhole && (sameHost || other.route.IsGatewayAPI())
	}
	// A plugin that logs would see the other namespace's HTTPS requests, although they are refused.
	return byAge(other.route, plain.route) < 0 && (plain.route.BarredFromTLS || sameHost && (hidesWhole || f.Protection.IsProtected(plain.route)))
}

// remove takes a match from one host, and reports whether it was still there.
func (f *fitting) remove(e entry) bool {
	removed := lazy.Map(f.removed, e.route)
	wasThere := !removed[hostAndPath{e.host, e.form.Text}]
	for _, form := range e.path.Forms {
		removed[hostAndPath{e.host, form.Text}] = true
	}
	return wasThere
}

func (f *fitting) leaveOutPlain(e entry, problem *findings.Finding) {
	if !f.remove(e) {
		return
	}
	f.report(e, problem)
	lost := *e.route
	lost.Schemes, lost.Hosts = kongstate.Plain, lo.ToSlicePtr(lo.Compact([]string{e.host}))
	lost.KeepPaths(func(path kongstate.PathMatch, _ kongstate.PathForm) bool { return path.Order == e.path.Order })
	f.addLeftOut(lost)
}

func (f *fitting) report(e entry, problem *findings.Finding) {
	f.Report(e.route.Source, problem.At(e.path.Field).WithHint("the expressions flavor can"))
}
