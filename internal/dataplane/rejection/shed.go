package rejection

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
)

// shed sets an object aside. Its new routes are left out. Those that the node has are blocked, and
// left out only if blocking has not helped.
func (s *rejectionSet) shed(f *footprint, last *rollout.Entities, message string) *Rejection {
	rejection := s.reject(f.owner.Ref, message)
	routes := newRoutes(f, last)
	if f.setAside {
		routes = f.routeNames()
	}
	rejection.LeftOut = lo.Union(rejection.LeftOut, routes)
	return rejection
}

func (f *footprint) routeNames() []string {
	return lo.Map(f.routes, func(route *kongstate.Route, _ int) string { return *route.Name })
}

// namespaceFootprint is a namespace's part of a configuration.
type namespaceFootprint struct {
	size int
	// objects is in the order of shedding: what grew most, then what is new, then the newest.
	objects []*footprint
}

// magnitude ranks growth coarsely. Under 4 KiB it is zero.
func (f *footprint) magnitude() int { return bits.Len(uint(max(f.growth, 0) >> 12)) } //nolint:gosec // It is not negative.

// pressure says how soon a namespace has to give way. An addition weighs double, so that of two
// namespaces of like size, the namespace that adds is refused before the other loses what is working.
func (s *namespaceFootprint) pressure() int {
	if next := s.objects[0]; next.isNew || next.edited && next.magnitude() > 0 {
		return 2 * s.size
	}
	return s.size
}

// byNamespace groups loads, the newest first, by namespace.
func byNamespace(list []*footprint) (namespaces []*namespaceFootprint) {
	rank := func(f *footprint) int {
		if f.isNew {
			return 2*f.magnitude() + 1
		}
		return 2 * f.magnitude()
	}
	slices.SortStableFunc(list, func(a, b *footprint) int { return cmp.Compare(rank(b), rank(a)) })
	sized := lo.Filter(list, func(f *footprint, _ int) bool { return f.size != 0 })
	for _, objects := range lo.PartitionBy(sized, func(f *footprint) string { return f.owner.Namespace }) {
		namespaces = append(namespaces, &namespaceFootprint{lo.SumBy(objects, func(f *footprint) int { return f.size }), objects})
	}
	return namespaces
}

// HasFurtherObjects reports whether a stage has entities of more objects than its goal, as it does while routes are on their way out.
func HasFurtherObjects(stage, goal *rollout.Config) bool {
	return len(measure(stage.Entities, rollout.Empty)) > len(measure(goal.Entities, rollout.Empty))
}

// Shed chooses what to set aside when a configuration, the goal or a stage, is too large for a node:
// one object after another, each from the namespace that is then the largest.
func Shed(ctx context.Context, client *adminapi.Client, last *rollout.Entities, config, goal *rollout.Config) ([]Rejection, error) {
	size := config.Body().Len()
	limit, err := client.MeasureBodyLimit(ctx, size)
	if err != nil {
		return nil, err
	}
	sent, list := measure(config.Entities, last), compareFootprints(last, goal)
	message := fmt.Sprintf("the configuration is over Kong's limit of about %d bytes, which nginx_admin_client_max_body_size raises", limit)
	if limit == size {
		// The request fits and Kong's storage does not, which cannot be measured without pushing.
		limit = size * 9 / 10
		if accepted := last.Config(); accepted != nil && accepted.Body().Len() < size {
			limit = (accepted.Body().Len() + size) / 2
		}
		message = "the configuration does not fit Kong's storage, which lmdb_map_size raises"
	}
	scale := float64(size) / float64(max(sent.total(), 1))
	rejections, namespaces := newRejectionSet(goal.State), byNamespace(list)
	for excess := size - limit; excess > 0 && len(namespaces) > 0; {
		largest := slices.MaxFunc(namespaces, func(a, b *namespaceFootprint) int { return cmp.Compare(a.pressure(), b.pressure()) })
		f := largest.objects[0]
		rejection := rejections.shed(f, last, message)
		saved := f.size
		switch {
		case len(rejection.LeftOut) == 0:
			rejection.LeftOut = f.routeNames() // Blocking would make no room.
		case len(rejection.LeftOut) < len(f.routes):
			saved = max(f.growth, f.size*len(rejection.LeftOut)/len(f.routes))
		}
		rejection.MakesRoom = len(rejection.LeftOut) == len(f.routes)
		largest.size -= saved
		if inStage := sent[f.owner.Ref]; inStage != nil {
			saved += inStage.size - f.size
		}
		rejection.size, rejection.limit = max(int(scale*float64(saved)), 1), limit
		if len(sent) > len(list) && !f.isNew {
			// The stage has placeholders for the routes that were shed before, so shedding more frees only a part.
			excess -= (rejection.size + 1) / 2
		} else {
			excess -= rejection.size
		}
		largest.objects = largest.objects[1:]
		namespaces = slices.DeleteFunc(namespaces, func(s *namespaceFootprint) bool { return len(s.objects) == 0 })
	}
	return rejections.list(), nil
}
