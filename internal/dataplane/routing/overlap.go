package routing

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// entry is one Kong path of a match, on one bare host.
type entry struct {
	*match
	host string
	form kongstate.PathForm
}

func (m *match) entries(yield func(entry) bool) {
	for _, host := range m.hosts {
		for _, form := range m.path.Forms {
			if !yield(entry{m, kongspec.BareHost(*host), form}) {
				return
			}
		}
	}
}

// overlapIndex finds the matches that may share a request with a given one, without comparing it to all.
type overlapIndex struct {
	// onHost holds the entries of each host or wildcard, and underWildcard those of the hosts that a wildcard covers.
	onHost, underWildcard map[string]entryList
}

func newOverlapIndex(matches []*match) overlapIndex {
	index := overlapIndex{map[string]entryList{}, map[string]entryList{}}
	for _, m := range matches {
		for e := range m.entries {
			index.onHost[e.host] = append(index.onHost[e.host], e)
		}
	}
	for _, m := range matches {
		for e := range m.entries {
			for pattern := range covering(e.host) {
				if pattern != e.host && index.onHost[pattern] != nil {
					index.underWildcard[pattern] = append(index.underWildcard[pattern], e)
				}
			}
		}
	}
	for _, lists := range []map[string]entryList{index.onHost, index.underWildcard} {
		for _, list := range lists {
			slices.SortStableFunc(list, func(x, y entry) int {
				return cmp.Or(cmp.Compare(x.form.Start, y.form.Start), compareHeaders(x.match, y.match))
			})
		}
	}
	return index
}

// overlapping yields the entries of other matches that may share a request with an entry.
func (x overlapIndex) overlapping(e entry) iter.Seq[entry] {
	return func(yield func(entry) bool) { _ = x.searchWithin(e, yield) && x.searchWider(e, yield) }
}

// searchWithin yields those on the entry's host and on narrower ones. Each search reports whether the caller wants more.
func (x overlapIndex) searchWithin(e entry, yield func(entry) bool) bool {
	return x.onHost[e.host].search(e, yield) && x.underWildcard[e.host].search(e, yield)
}

func (x overlapIndex) searchWider(e entry, yield func(entry) bool) bool {
	for pattern := range covering(e.host) {
		if pattern != e.host && !x.onHost[pattern].search(e, yield) {
			return false
		}
	}
	return true
}

// covering yields the patterns that cover a host. Kong also has wildcards at the end, which Gateway API has not.
func covering(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for pattern := range kongspec.Covering(host) {
			if !yield(pattern) {
				return
			}
		}
		for i := range len(host) {
			if host[i] == '.' && host[i+1:] != "*" && !yield(host[:i+1]+"*") {
				return
			}
		}
	}
}

func isCovered(patterns map[string]bool, host string) bool {
	for pattern := range covering(kongspec.BareHost(host)) {
		if patterns[pattern] {
			return true
		}
	}
	return false
}

func hostsMeet(a, b string) bool { return kongspec.Covers(a, b) || kongspec.Covers(b, a) }

// isNarrower compares two hosts of which one covers the other.
func isNarrower(host, other string) bool { return kongspec.HostRank(host) > kongspec.HostRank(other) }

// entryList is sorted by the start of the path, and then by compareHeaders.
type entryList []entry

// search yields the entries that overlap e.
func (l entryList) search(e entry, yield func(entry) bool) bool {
	if len(l) == 0 {
		return true
	}
	from := func(start string) int {
		return sort.Search(len(l), func(i int) bool { return l[i].form.Start >= start })
	}
	start := e.form.Start
	first := from(start)
	end := first + sort.Search(len(l)-first, func(i int) bool {
		other := l[first+i].form.Start
		return !strings.HasPrefix(other, start) || e.form.Whole && other != start
	})
	if !l[first:end].scan(e, yield) {
		return false
	}
	// The shorter starts come before. Each step goes to the longest that may be left.
	for first > 0 {
		previous := l[first-1].form.Start
		for !strings.HasPrefix(previous, start) {
			start = start[:len(start)-1]
		}
		first = from(start)
		end = first + sort.Search(len(l)-first, func(i int) bool { return l[first+i].form.Start != start })
		if !l[first:end].scan(e, yield) {
			return false
		}
	}
	return true
}

func (l entryList) scan(e entry, yield func(entry) bool) bool {
	for i := 0; i < len(l); i++ {
		other := l[i]
		if e.excludes(other.match) {
			// Thousands of rules may differ in the value of a header only, so they are passed in one step.
			side := compareHeaders(other.match, e.match)
			i += sort.Search(len(l)-i, func(j int) bool {
				next := l[i+j]
				return next.form.Start != other.form.Start || !e.excludes(next.match) || compareHeaders(next.match, e.match) != side
			}) - 1
		} else if other.match != e.match && e.form.Overlaps(other.form) && !differInMethod(e.route, other.route) && !yield(other) {
			return false
		}
	}
	return true
}

// lastExactHeader is the header that is most likely to tell a match from its like, or nothing.
func (m *match) lastExactHeader() kongstate.ValueMatch {
	if m.route.Match != nil {
		for _, header := range slices.Backward(m.route.Match.Headers) {
			if !header.Regex {
				return header
			}
		}
	}
	return kongstate.ValueMatch{}
}

func compareHeaders(x, y *match) int {
	a, b := x.lastExactHeader(), y.lastExactHeader()
	return cmp.Or(cmp.Compare(x.precedence, y.precedence), cmp.Compare(a.Name, b.Name), cmp.Compare(strings.ToLower(a.Value), strings.ToLower(b.Value)))
}

// excludes reports whether two matches of one precedence want different values in their last exact header,
// as the rules that send each tenant to its own backend do.
func (m *match) excludes(other *match) bool {
	if m.precedence != other.precedence {
		return false
	}
	own, theirs := m.lastExactHeader(), other.lastExactHeader()
	return own.Name == theirs.Name && !strings.EqualFold(own.Value, theirs.Value)
}

// differInHeader is excludes for any header.
func (m *match) differInHeader(other *match) bool {
	if m.precedence != other.precedence || m.route.Match == nil || other.route.Match == nil {
		return false
	}
	return slices.ContainsFunc(m.route.Match.Headers, func(own kongstate.ValueMatch) bool {
		return slices.ContainsFunc(other.route.Match.Headers, func(theirs kongstate.ValueMatch) bool {
			return own.Name == theirs.Name && !own.Regex && !theirs.Regex && !strings.EqualFold(own.Value, theirs.Value)
		})
	})
}

func differInMethod(a, b *route) bool {
	return len(a.Methods) > 0 && len(b.Methods) > 0 && !slices.ContainsFunc(a.Methods, func(own *string) bool {
		return slices.ContainsFunc(b.Methods, func(theirs *string) bool { return *own == *theirs })
	})
}
