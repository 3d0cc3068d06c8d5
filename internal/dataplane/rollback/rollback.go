// Package rollback prepares the routes for Kong Ingress Controller to take over again.
//
// That controller has one route where kongrant has further parts, named ROUTE~SUFFIX, and deletes those together with
// their plugins. With a database, a worker may drop the plugins first, and serves the parts without them until its
// router is rebuilt. So the parts are merged beforehand, while kongrant can still do that in stages.
package rollback

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/kongspec/expression"
	"github.com/kongrant/kongrant/pkg/findings"
)

// family is a route and its parts.
type family struct {
	base   *kongstate.Route
	parts  []*kongstate.Route
	claims []*claim
	// top is the highest priority among the claims, before any merge.
	top uint64
}

type claim struct {
	router.Claim
	family *family
}

// MergeParts returns the routes with each one's parts merged into it, wherever every request keeps its rule.
func MergeParts(in *stage.Input, routes []*kongstate.Route) []*kongstate.Route {
	flavor := in.Options.Target.Flavor
	families := familiesOf(routes, flavor)
	claims := lo.FlatMap(families, func(f *family, _ int) []*claim { return f.claims })
	index := router.NewClaimIndex(claims, func(c *claim) *router.Claim { return &c.Claim })
	// A route for exact and wildcard hosts ranks as one for wildcards, so those below it have to move down first.
	slices.SortStableFunc(families, func(a, b *family) int { return cmp.Compare(a.top, b.top) })
	merged := map[*kongstate.Route]bool{}
	for _, f := range families {
		switch {
		case len(f.parts) == 0:
		case slices.ContainsFunc(f.unions(), func(union *kongstate.Route) bool { return f.become(union, index, flavor) }):
			for _, part := range f.parts {
				merged[part] = true
			}
		case slices.ContainsFunc(f.parts, hasOwnPlugins):
			in.Report(f.base.Source, findings.Warningf(findings.BreaksRollback,
				"it needs further Kong routes, which Kong Ingress Controller would delete; with a database they then serve requests for a moment without their plugins").
				At(f.base.Field).WithHint("to be able to go back to that controller, name the plugins on the Service"))
		}
	}
	return slices.DeleteFunc(routes, func(route *kongstate.Route) bool { return merged[route] })
}

func familiesOf(routes []*kongstate.Route, flavor kongspec.RouterFlavor) []*family {
	groups := lo.PartitionBy(routes, func(route *kongstate.Route) [2]string {
		if route.Source.Type.Operator {
			return [2]string{route.Source.String(), *route.Name} // It may have chosen any name.
		}
		name, _, _ := strings.Cut(*route.Name, "~")
		return [2]string{route.Source.String(), name}
	})
	return lo.Map(groups, func(members []*kongstate.Route, _ int) *family {
		slices.SortStableFunc(members, func(a, b *kongstate.Route) int { return len(*a.Name) - len(*b.Name) })
		f := &family{base: members[0], parts: members[1:]}
		for _, route := range members {
			for _, c := range router.Claims(route, flavor) {
				f.claims, f.top = append(f.claims, &claim{c, f}), max(f.top, c.Priority)
			}
		}
		return f
	})
}

func hasOwnPlugins(route *kongstate.Route) bool {
	return route.Problem == nil && len(annotations.WrittenPlugins(route.Source.Annotations()))+len(route.ExtensionRefs)+len(route.Filters) > 0
}

// unions returns the forms in which the base route would match for the whole family. An expression has one for each member's priority.
func (f *family) unions() []*kongstate.Route {
	members := append([]*kongstate.Route{f.base}, f.parts...)
	if !lo.EveryBy(members, func(route *kongstate.Route) bool { return differsOnlyInMatch(f.base, route) }) {
		return nil
	}
	union := new(*f.base)
	if union.Expression == nil {
		union.Hosts = lo.FlatMap(members, func(route *kongstate.Route, _ int) []*string { return route.Hosts })
		return []*kongstate.Route{union}
	}
	union.Condition = expression.And{expression.Or(lo.Map(members, func(route *kongstate.Route, _ int) expression.Node { return route.Condition }))}
	union.Expression = new(union.Condition.String())
	return lo.Map(members, func(route *kongstate.Route, _ int) *kongstate.Route {
		ranked := new(*union)
		ranked.Priority = route.Priority
		return ranked
	})
}

// differsOnlyInMatch reports whether two routes are served alike, and have expressions or else differ only in their hosts.
func differsOnlyInMatch(a, b *kongstate.Route) bool {
	rest := func(route kong.Route) kong.Route {
		route.ID, route.Name, route.Hosts, route.Expression, route.Priority = nil, nil, nil, nil, nil
		return route
	}
	return (a.Expression != nil && b.Expression != nil || len(a.Hosts) > 0 && len(b.Hosts) > 0) && reflect.DeepEqual(rest(a.Route), rest(b.Route)) &&
		a.Problem == b.Problem && a.Backend == b.Backend && a.Script == b.Script && a.Guard == b.Guard && slices.Equal(a.Filters, b.Filters)
}

// become makes a union the base route, unless that changes the order between one of the family's claims and another that overlaps it.
func (f *family) become(union *kongstate.Route, index *router.ClaimIndex[*claim], flavor kongspec.RouterFlavor) bool {
	claims := router.Claims(union, flavor)
	byMatch := lo.KeyBy(claims, func(c router.Claim) string { return c.Match })
	priority := func(c *claim) uint64 { return lo.ValueOr(byMatch, c.Match, lo.FirstOrEmpty(claims)).Priority }
	for _, own := range f.claims {
		if index.Any(&own.Claim, func(other *claim) bool {
			return other.family != f && cmp.Compare(own.Priority, other.Priority) != cmp.Compare(priority(own), other.Priority)
		}) {
			return false
		}
	}
	for _, own := range f.claims {
		own.Priority = priority(own)
	}
	*f.base = *union
	return true
}
