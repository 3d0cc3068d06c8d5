package push

import (
	"net"
	"reflect"
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
)

// canWaitBehind reports whether c differs from last, which may be nil, only in pods that have come or gone,
// and Kong serves every request as well with last's.
func canWaitBehind(c, last *rollout.Config) bool {
	if last == nil || len(c.Upstreams) != len(last.Upstreams) || !slices.Equal(c.Body().WithoutUpstreams(), last.Body().WithoutUpstreams()) {
		return false
	}
	moves := podMoves{map[string]bool{}, map[string]*kongstate.Upstream{}, map[string]*kongstate.Upstream{}}
	for i, next := range c.Upstreams {
		if !moves.add(last.Upstreams[i], next) {
			return false
		}
	}
	for host, upstream := range moves.joined {
		if former := moves.left[host]; former != nil && former != upstream {
			return false // The address may now be another Service's pod.
		}
	}
	return len(moves.shrunk) > 0 && slices.EqualFunc(last.Services, c.Services, func(old, next *kongstate.Service) bool {
		neverRetries := next.Retries != nil && *next.Retries == 0
		return rollout.SameBackends(old, next) && (next.Host == nil || !neverRetries || !moves.shrunk[*next.Host])
	})
}

type podMoves struct {
	// shrunk has the name of each upstream whose pods have changed, and says whether any has left.
	shrunk map[string]bool
	// left and joined are keyed by a pod's address.
	left, joined map[string]*kongstate.Upstream
}

// add notes how an upstream's pods have changed, and reports whether that can wait.
func (m podMoves) add(old, next *kongstate.Upstream) (canWait bool) {
	switch {
	case !reflect.DeepEqual(old.Upstream, next.Upstream):
		return false
	case *next.Name == rollout.MarkerName || render.SameUpstream(old, next):
		return true
	}
	left, joined := podsOnlyIn(old, next), podsOnlyIn(next, old)
	m.shrunk[*next.Name] = len(left) > 0
	for _, host := range left {
		m.left[host] = next
	}
	for _, host := range joined {
		m.joined[host] = next
	}
	// KongTargets and weights are a user's edit. With too few pods left, Kong's retries may not find one.
	return next.Source == nil && len(left)+len(joined) > 0 && 2*len(left) < len(old.Targets)
}

// podsOnlyIn returns the hosts of the targets that an upstream has and another lacks.
func podsOnlyIn(upstream, other *kongstate.Upstream) (hosts []string) {
	shared := make(map[string]bool, len(other.Targets))
	for _, target := range other.Targets {
		shared[*target.Target] = true
	}
	for _, target := range upstream.Targets {
		if !shared[*target.Target] {
			host, _, _ := net.SplitHostPort(*target.Target)
			hosts = append(hosts, host)
		}
	}
	return hosts
}
