package grants

import (
	"slices"
	"sync"
)

// Index answers questions about a fixed set of grants in constant time. It is safe for concurrent use.
type Index struct {
	byPair     map[pair][]*Grant
	nearMisses func() map[blurredPair]entry
	byFrom     func() map[From][]Target
}

// pair is one From with one To, in the namespace of their grant.
type pair struct {
	from      From
	to        To
	namespace string
}

// NewIndex indexes the grants. Where several permit a reference, the first in the list is cited.
func NewIndex(grants []*Grant) *Index {
	index := &Index{
		byPair:     make(map[pair][]*Grant, len(grants)),
		nearMisses: sync.OnceValue(func() map[blurredPair]entry { return indexNearMisses(grants) }),
		byFrom:     sync.OnceValue(func() map[From][]Target { return indexTargets(grants) }),
	}
	eachPair(grants, func(grant *Grant, p pair) { index.byPair[p] = append(index.byPair[p], grant) })
	return index
}

func eachPair(grants []*Grant, visit func(*Grant, pair)) {
	for _, grant := range grants {
		for _, from := range grant.From {
			for _, to := range grant.To {
				visit(grant, pair{from, to, grant.Namespace})
			}
		}
	}
}

// Permitting returns a grant that permits the reference, or nil. It does not exempt references
// within one namespace: those need not ask.
func (x *Index) Permitting(r Reference) *Grant {
	for _, p := range r.pairs() {
		for _, grant := range x.byPair[p] {
			if grant.admits(r) {
				return grant
			}
		}
	}
	return nil
}

// Naming returns the grants with entries for the reference, whether or not they admit it.
func (x *Index) Naming(r Reference) []*Grant {
	pairs := r.pairs()
	return slices.Concat(x.byPair[pairs[0]], x.byPair[pairs[1]])
}

// pairs returns the two entries that would permit the reference: by name, and for the whole kind.
func (r Reference) pairs() [2]pair {
	from := From{r.From.Group, r.From.Kind, r.From.Namespace}
	return [2]pair{
		{from, To{r.To.Group, r.To.Kind, r.To.Name}, r.To.Namespace},
		{from, To{r.To.Group, r.To.Kind, ""}, r.To.Namespace},
	}
}
