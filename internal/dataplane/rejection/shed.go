package rejection

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/rollout"
)

// shed sets an object aside. Its new routes are left out. Those that the gateway has are blocked, and
// left out only if blocking has not helped.
func (s *rejectionSet) shed(l *load, last *rollout.Entities, message string) *Rejection {
	rejection := s.reject(l.owner.Ref, message)
	routes := newRoutes(l, last)
	if l.setAside {
		routes = l.routeNames()
	}
	rejection.LeftOut = lo.Union(rejection.LeftOut, routes)
	return rejection
}

func (l *load) routeNames() (names []string) {
	for _, route := range l.routes {
		names = append(names, *route.Name)
	}
	return names
}

// share is a namespace's part of a configuration.
type share struct {
	size int
	// loads is in the order of shedding: what grew most, then what is new, then the newest.
	loads []*load
}

// magnitude ranks growth coarsely. Under 4 KiB it is zero.
func (l *load) magnitude() int { return bits.Len(uint(max(l.growth, 0) >> 12)) } //nolint:gosec // It is not negative.

// pressure says how soon a namespace has to give way. An addition weighs double, so that of two
// namespaces of like size, the one that adds is refused before the other loses what is working.
func (s *share) pressure() int {
	if next := s.loads[0]; next.isNew || next.edited && next.magnitude() > 0 {
		return 2 * s.size
	}
	return s.size
}

// sharesOf groups loads, the newest first, by namespace.
func sharesOf(list []*load) (shares []*share) {
	rank := func(l *load) int {
		if l.isNew {
			return 2*l.magnitude() + 1
		}
		return 2 * l.magnitude()
	}
	slices.SortStableFunc(list, func(a, b *load) int { return cmp.Compare(rank(b), rank(a)) })
	byNamespace := map[string]*share{}
	for _, l := range list {
		if l.size == 0 {
			continue
		}
		s := byNamespace[l.owner.Namespace]
		if s == nil {
			s = &share{}
			byNamespace[l.owner.Namespace] = s
			shares = append(shares, s)
		}
		s.size += l.size
		s.loads = append(s.loads, l)
	}
	return shares
}

// HasFurtherObjects reports whether a stage has entities of more objects than its goal, as it does while routes are on their way out.
func HasFurtherObjects(stage, goal *rollout.Config) bool {
	return len(weigh(stage.Entities, rollout.Empty)) > len(weigh(goal.Entities, rollout.Empty))
}

// Shed chooses what to set aside when a configuration, the goal or a stage, is too large for a node whose
// requests have a limit: one object after another, each from the namespace that is then the largest.
func Shed(last *rollout.Entities, config, goal *rollout.Config, limit int) []Rejection {
	size := config.Body().Len()
	sent, list := weigh(config.Entities, last), compareLoads(last, goal)
	message := fmt.Sprintf("the configuration is over the gateway's limit of about %d bytes, which nginx_admin_client_max_body_size raises", limit)
	if limit == size {
		// The request fits and Kong's storage does not, which cannot be measured without pushing.
		limit = size * 9 / 10
		if accepted := last.Config(); accepted != nil && accepted.Body().Len() < size {
			limit = (accepted.Body().Len() + size) / 2
		}
		message = "the configuration does not fit the gateway's storage, which lmdb_map_size raises"
	}
	scale := float64(size) / float64(max(sent.total(), 1))
	rejections, shares := newRejectionSet(goal.State), sharesOf(list)
	for excess := size - limit; excess > 0 && len(shares) > 0; {
		largest := slices.MaxFunc(shares, func(a, b *share) int { return cmp.Compare(a.pressure(), b.pressure()) })
		l := largest.loads[0]
		rejection := rejections.shed(l, last, message)
		saved := l.size
		switch {
		case len(rejection.LeftOut) == 0:
			rejection.LeftOut = l.routeNames() // Blocking would make no room.
		case len(rejection.LeftOut) < len(l.routes):
			saved = max(l.growth, l.size*len(rejection.LeftOut)/len(l.routes))
		}
		rejection.MakesRoom = len(rejection.LeftOut) == len(l.routes)
		largest.size -= saved
		if inStage := sent[l.owner.Ref]; inStage != nil {
			saved += inStage.size - l.size
		}
		rejection.size, rejection.limit = max(int(scale*float64(saved)), 1), limit
		excess -= rejection.size
		largest.loads = largest.loads[1:]
		shares = slices.DeleteFunc(shares, func(s *share) bool { return len(s.loads) == 0 })
	}
	return rejections.list()
}
