package kongstate

import (
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// A listener's last resort keeps wider Gateway API routes from its host. Kong cannot exempt other wide
// routes from that, so each gets a copy on the host: above the last resort, and below all else there.

// maxExemptions bounds the copied paths, which are those of the wide routes times the listeners.
const maxExemptions = 10_000

func (r *Route) isLastResort() bool {
	return r.Matches != nil && len(r.Matches.Paths) == 1 && r.Matches.Paths[0].Class == lastResortPath
}

// exemptFromIsolation returns the copies, and their matches.
func (b *Builder) exemptFromIsolation(oldestFirst []*Route) (copies []*Route, matches []*contender) {
	resorts := lo.Filter(oldestFirst, func(route *Route, _ int) bool { return route.isLastResort() })
	if len(resorts) == 0 {
		return nil, nil
	}
	wide := map[string][]*contender{}
	others := lo.Filter(oldestFirst, func(route *Route, _ int) bool { return route.Matches == nil })
	for _, c := range contendersOf(others, func(_ *Route, host string) bool { return kongspec.IsWide(host) }) {
		for _, host := range c.hosts {
			wide[*host] = append(wide[*host], c)
		}
	}
	for _, resort := range resorts {
		host := *resort.Hosts[0]
		patterns := slices.Collect(kongspec.Covering(host))[1:]
		if len(matches)+lo.SumBy(patterns, func(pattern string) int { return len(wide[pattern]) }) > maxExemptions {
			b.Report(resort.Source, findings.Warningf(findings.UnsupportedValue,
				"Ingresses with a wildcard host or none get no requests for %s: their paths would need more than %d copies", host, maxExemptions).At(resort.Field))
			continue
		}
		precedence := precedenceOf(resort, host, resort.Matches.Paths[0])
		first := len(copies)
		var lost []*Route
		for _, pattern := range slices.Backward(patterns) {
			copyOf := map[*Route]*Route{}
			for _, c := range wide[pattern] {
				if !lo.HasKey(copyOf, c.route) {
					if exempted, fits := b.exempt(c.route, resort, pattern); fits {
						copyOf[c.route], copies = exempted, append(copies, exempted)
					} else {
						copyOf[c.route], lost = nil, append(lost, exempted)
					}
				}
				if precedence++; copyOf[c.route] != nil {
					matches = append(matches, &contender{copyOf[c.route], resort.Hosts, c.match, precedence, c.age})
				}
			}
		}
		b.blockFallbacks(copies[first:], lost)
	}
	return copies, matches
}

// exempt returns the copy. It does not fit if its priority would overflow, and so beat the listener's own routes.
func (b *Builder) exempt(route, resort *Route, pattern string) (exempted *Route, fits bool) {
	exempted = new(*route)
	exempted.Name, exempted.ID = new(*route.Name+"~"+fingerprint(*resort.Name, pattern)[:8]), nil
	exempted.Hosts, exempted.Schemes, exempted.Booster = resort.Hosts, resort.Schemes, true
	if flavor := b.Options.Target.Flavor; flavor == kongspec.Traditional || flavor == kongspec.Expressions || kindsOf(exempted) < maxKinds {
		return exempted, true
	}
	exempted.Schemes = AnyScheme // To keep it to one would take a further criterion.
	return exempted, kindsOf(exempted) <= maxKinds
}
