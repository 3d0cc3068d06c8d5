package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"net/http"
	"slices"
	"strings"

	"github.com/kongrant/kongrant/internal/dataplane/render"
)

// shed sets an object aside. Its new routes are left out. Those that the gateway has are blocked, and
// left out only if blocking has not helped.
func (s *rejectionSet) shed(l *load, last *Config, message string) *Rejection {
	rejection := s.reject(l.owner.Ref, message)
	rejection.Shed = newRoutes(l, last)
	if l.setAside {
		rejection.Shed = l.routeNames()
	}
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

// traceSize chooses what to set aside when a configuration, the goal or a stage, is too large: one
// object after another, each from the namespace that is then the largest.
func (g *Gateway) traceSize(ctx context.Context, n *node, config, goal *Config) ([]Rejection, error) {
	size, last := config.body().Len(), g.running.last
	sent, list := weigh(config.KongState, last.KongState), compareLoads(last, goal)
	if len(sent) > len(list) && g.isLoading() {
		return nil, g.outwaitLeavingRoutes(ctx, n)
	}
	limit, err := g.measureLimit(ctx, n, size)
	if err != nil {
		return nil, err
	}
	message := fmt.Sprintf("the configuration is over the gateway's limit of about %d bytes, which nginx_admin_client_max_body_size raises", limit)
	if limit == size {
		// The request fits and Kong's storage does not, which cannot be measured without pushing.
		limit = size * 9 / 10
		if !last.recovered && last != nothing && last.body().Len() < size {
			limit = (last.body().Len() + size) / 2
		}
		message = "the configuration does not fit the gateway's storage, which lmdb_map_size raises"
	}
	scale := float64(size) / float64(max(sent.total(), 1))
	rejections, shares := newRejectionSet(goal.KongState), sharesOf(list)
	for excess := size - limit; excess > 0 && len(shares) > 0; {
		largest := slices.MaxFunc(shares, func(a, b *share) int { return cmp.Compare(a.pressure(), b.pressure()) })
		l := largest.loads[0]
		rejection := rejections.shed(l, last, message)
		saved := l.size
		switch {
		case len(rejection.Shed) == 0:
			rejection.Shed = l.routeNames() // Blocking would make no room.
		case len(rejection.Shed) < len(l.routes):
			saved = max(l.growth, l.size*len(rejection.Shed)/len(l.routes))
		}
		rejection.MakesRoom = len(rejection.Shed) == len(l.routes)
		largest.size -= saved
		if inStage := sent[l.owner.Ref]; inStage != nil {
			saved += inStage.size - l.size
		}
		rejection.size, rejection.limit = max(int(scale*float64(saved)), 1), limit
		excess -= rejection.size
		largest.loads = largest.loads[1:]
		shares = slices.DeleteFunc(shares, func(s *share) bool { return len(s.loads) == 0 })
	}
	return rejections.list(), nil
}

// errStageOutdated has Apply plan its stage anew.
var errStageOutdated = errors.New("the stage is no longer needed as it is")

// outwaitLeavingRoutes is for a stage that carries routes on their way out, as it does until Kong
// has loaded the push before. Shedding more would only add to those.
func (g *Gateway) outwaitLeavingRoutes(ctx context.Context, n *node) error {
	// A newer goal would need the same wait, so none cuts it short.
	return cmp.Or(g.awaitWorkers(ctx, n), errStageOutdated)
}

// limitPrecision is how closely the limit is measured, in bytes.
const limitPrecision = 256

// measureLimit returns about the largest request that the gateway reads, up to size. It sends bodies
// that no parser accepts: two if the limit is as last measured.
func (g *Gateway) measureLimit(ctx context.Context, n *node, size int) (int, error) {
	junk := strings.Repeat("]", 64<<10)
	guesses := []int{g.admin.bodyLimit, g.admin.bodyLimit + limitPrecision, size}
	if g.admin.bodyLimit == 0 {
		guesses = guesses[2:]
	}
	fits, tooLarge := 0, size+1
	for fits < size && (tooLarge > size || tooLarge-fits > limitPrecision) {
		length := (fits + tooLarge) / 2
		if i := slices.IndexFunc(guesses, func(guess int) bool { return fits < guess && guess < tooLarge }); i >= 0 {
			length = guesses[i]
		}
		reply, err := g.send(ctx, n, "", append(slices.Repeat(render.Text{junk}, length/len(junk)), junk[:length%len(junk)]))
		if err != nil {
			return 0, err
		}
		if reply.status == http.StatusRequestEntityTooLarge {
			tooLarge = length
		} else {
			fits = length
		}
	}
	g.admin.bodyLimit = fits
	return fits, nil
}
