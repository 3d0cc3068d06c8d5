package kongstate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Gap marks a route whose paths are only a guess, on the wide side, at one that Kong cannot match.
// Rendered, it would take requests from other namespaces. So it blocks the routes of its own that
// would get its requests instead.
type Gap struct {
	// Blocked is a prefix that a blocked route takes in its place, if any. Wider prefixes are then safe.
	Blocked string
}

// AddGap adds a named route only as a Gap. Its match need not be one that Kong accepts.
func (b *Builder) AddGap(route Route) {
	route.Gap = cmp.Or(route.Gap, &Gap{})
	if route.Blocked != nil && route.Blocked.Reason == findings.RejectedByKong {
		route.Blocked = nil // That is why it is a gap, and no refusal that a wider route must keep.
	}
	b.gaps = append(b.gaps, &route)
}

// AddLostCriterion adds the gaps of a route that is blocked without a criterion such as its methods.
// That criterion ranked it above routes that now come first.
func (b *Builder) AddLostCriterion(route Route) {
	route.Blocked, route.Headers = nil, lo.Assign(route.Headers, map[string][]string{"": {"stands for the criterion"}})
	for _, path := range route.Paths {
		route.Paths, route.Gap = []*string{path}, &Gap{Blocked: startOf(*path)}
		b.AddGap(route)
	}
}

// blockFallbacks keeps the requests of routes that are left out from reaching a wider route of their
// namespace without their plugins. oldestFirst holds those too, unless they are gaps.
func (b *Builder) blockFallbacks(oldestFirst, leftOut []*Route) {
	if len(leftOut) == 0 {
		return
	}
	isLeftOut := lo.Keyify(leftOut)
	wider := lo.SliceToMap(leftOut, func(route *Route) (string, rivalIndex) { return route.Source.Namespace, rivalIndex{} })
	beside := lo.Filter(oldestFirst, func(route *Route, _ int) bool { return wider[route.Source.Namespace] != nil })
	gaps := lo.Filter(leftOut, func(route *Route, _ int) bool { return route.Gap != nil })
	// Gaps count as the oldest, and so as winning every tie. Copies on an isolated host rank below all else there.
	copies, others := lo.FilterReject(contendersOf(slices.Concat(gaps, beside), always), func(c *contender, _ int) bool { return c.route.Booster })
	for _, c := range slices.Concat(copies, others) {
		index := wider[c.route.Source.Namespace]
		for _, at := range lo.CrossJoin2(c.hosts, c.match.Forms) {
			host, form := bareHost(*at.A), at.B
			if !lo.HasKey(isLeftOut, c.route) {
				index.add(host, form, rival{routes: []*Route{c.route}})
				continue
			}
			for pattern := range kongspec.Covering(host) {
				for fallbacks := range index.overlapping(pattern, form) {
					b.blockUnlike(c.route, form.Text, fallbacks.routes)
				}
			}
		}
	}
}

func (b *Builder) blockUnlike(leftOut *Route, lostPath string, fallbacks []*Route) {
	start, blocked, onePath := startOf(lostPath), lo.FromPtr(leftOut.Gap).Blocked, matchesOnePath(lostPath)
	for _, route := range fallbacks {
		getsRequests := func(path *string) bool {
			other := startOf(*path)
			// Kong ranks more criteria and regular expressions above the blocked prefix, however wide they are.
			passes := strings.HasPrefix(other, blocked) || shapeOf(route) != "" || !isPrefix(path) && !matchesOnePath(*path)
			return passes && (strings.HasPrefix(start, other) || !onePath && strings.HasPrefix(other, start))
		}
		if route.Proxies() && !differInMethod(leftOut, route) && slices.ContainsFunc(orAnything(route.Paths), getsRequests) && b.protects(leftOut, route) {
			route.Block(b.Report(route.Source, findings.Errorf(findings.UnsupportedValue,
				"it is closed, because it would serve the requests of %s without that object's plugins", leftOut.Source.Ref).At(route.Field).
				WithHint("%s has a match that is not in effect; mend that first", leftOut.Source.Ref)))
		}
	}
}

func matchesOnePath(path string) bool { return path == ExactForm(startOf(path)).Text }

// protects reports whether a request for a route might skip a plugin or a refusal if the other got it.
func (b *Builder) protects(route, other *Route) bool {
	declares := func(object *store.Entry) bool {
		return annotations.HasPlugins(object.Annotations()) || b.declared.bound[OfAnyKind(object.Namespace, object.Name)]
	}
	skipped := func(backend *store.Entry) bool {
		return declares(backend) && (other.Backend == nil || !slices.Contains(other.Backend.Backends, backend))
	}
	return !route.Proxies() || len(route.ExtensionRefs) > 0 || route.Source != other.Source && declares(route.Source) ||
		slices.ContainsFunc(route.Backend.Backends, skipped)
}
