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
	// Blocked is a prefix that a blocked route takes in its place, if any. Wider routes are then safe.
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
					b.blockUnlike(c.route, startOf(form.Text), fallbacks.routes)
				}
			}
		}
	}
}

func (b *Builder) blockUnlike(leftOut *Route, start string, fallbacks []*Route) {
	blocked := lo.FromPtr(leftOut.Gap).Blocked
	within := func(path *string) bool {
		other := startOf(*path)
		return (strings.HasPrefix(start, other) || strings.HasPrefix(other, start)) && strings.HasPrefix(strings.TrimPrefix(*path, "~"), blocked)
	}
	for _, route := range fallbacks {
		if route.Proxies() && !differInMethod(leftOut, route) && slices.ContainsFunc(orAnything(route.Paths), within) && b.protects(leftOut, route) {
			route.Block(b.Report(route.Source, findings.Errorf(findings.UnsupportedValue,
				"it would get the requests of a match of %s that is left out, without that one's plugins", leftOut.Source.Ref).At(route.Field)))
		}
	}
}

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
