package kongstate

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// maxShapes bounds the rivals of one path, and with them the work for each contender.
const maxShapes = 32

// rival stands for the placed paths of one shape, with their highest rank and regex priority.
type rival struct {
	contender *contender
	route     *Route
	// routes lists them all.
	routes   []*Route
	crowd    *crowd
	rank     kongRank
	priority int
	shape    string
	// oneScheme is set if it was not ranked for both HTTP and HTTPS at once.
	oneScheme bool
	// native is set if it was written for Kong, and not for Gateway API.
	native bool
	// crowded is set if it also stands for other shapes, which a booster for this one may not beat.
	crowded bool
}

// shapeOf is equal for routes that one booster beats alike.
func shapeOf(route *Route) string {
	if len(route.Methods)+len(route.SNIs)+len(route.Headers) == 0 {
		return ""
	}
	return strings.Join(slices.Concat(lo.FromSlicePtr(route.Methods), lo.FromSlicePtr(route.SNIs), slices.Sorted(maps.Keys(route.Headers))), " ")
}

// withoutOrderlyHosts drops the contenders on whose hosts Kong needs no help, as on most: each is
// alone there, or all are simple prefixes with the same schemes.
func withoutOrderlyHosts(contenders []*contender) []*contender {
	first, unruly := make(map[string]*contender, len(contenders)), map[string]bool{}
	for _, c := range contenders {
		for _, host := range c.hosts {
			if kongspec.IsWide(*host) {
				return contenders
			}
			name := bareHost(*host)
			if other := first[name]; other == nil {
				first[name] = c
			} else if !c.isSimplePrefix() || !other.isSimplePrefix() || c.route.Schemes != other.route.Schemes {
				unruly[name] = true
			}
		}
	}
	if len(unruly) == 0 {
		return nil
	}
	return lo.Filter(contenders, func(c *contender, _ int) bool {
		return slices.ContainsFunc(c.hosts, func(host *string) bool { return unruly[bareHost(*host)] })
	})
}

// isSimplePrefix reports whether Kong ranks the match among its like by length alone.
func (c *contender) isSimplePrefix() bool {
	return c.route.Matches != nil && c.match.Class == PrefixPath && c.route.RegexPriority == nil && shapeOf(c.route) == "" &&
		lo.EveryBy(c.match.Forms, func(form PathForm) bool { return form.Whole || !form.isRegex() })
}

// rivalIndex holds, by host and stem, the strongest rival of each shape.
type rivalIndex map[rivalPlace]*rivalNode

type rivalPlace struct{ host, stem string }

type rivalNode struct {
	// whole match only the stem, open what starts with it, and below have a stem that starts with it.
	whole, open, below []rival
}

// directories yields the parts of a path that end in a slash, shortest first.
func directories(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(path) {
			if path[i] == '/' && !yield(path[:i+1]) {
				return
			}
		}
	}
}

func (x rivalIndex) add(host string, form PathForm, entry rival) {
	node := func(stem string) *rivalNode {
		place := rivalPlace{host, stem}
		if x[place] == nil {
			x[place] = &rivalNode{}
		}
		return x[place]
	}
	own := node(form.Stem)
	keepStrongest(lo.Ternary(form.Whole, &own.whole, &own.open), entry)
	for directory := range directories(form.Stem) {
		keepStrongest(&node(directory).below, entry)
	}
}

func keepStrongest(list *[]rival, entry rival) {
	i := slices.IndexFunc(*list, func(other rival) bool {
		return other.shape == entry.shape && other.oneScheme == entry.oneScheme && other.native == entry.native
	})
	if i < 0 && len(*list) < maxShapes {
		*list = append(*list, entry)
		return
	}
	if i < 0 {
		i = maxShapes - 1
		(*list)[i].crowded = true
	}
	known := &(*list)[i]
	if !known.rank.above(entry.rank) {
		known.contender = entry.contender
	}
	known.routes = append(known.routes, entry.routes...)
	known.rank, known.priority = known.rank.max(entry.rank), max(known.priority, entry.priority)
}

// overlapping yields the rivals on a host that may match a request path which the form matches.
func (x rivalIndex) overlapping(host string, form PathForm) iter.Seq[*rival] {
	return func(yield func(*rival) bool) {
		all := func(list []rival) bool {
			for i := range list {
				if !yield(&list[i]) {
					return false
				}
			}
			return true
		}
		for directory := range directories(form.Stem) {
			node := x[rivalPlace{host, directory}]
			if node == nil || !all(node.open) {
				return
			}
		}
		if node := x[rivalPlace{host, form.Stem}]; node != nil {
			all(lo.Ternary(form.Whole, node.whole, node.below))
		}
	}
}
