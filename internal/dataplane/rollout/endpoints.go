package rollout

import (
	"net"
	"reflect"
	"slices"

	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// CanWaitBehind reports whether c differs from last, which may be nil, only in pods that have come or gone,
// and Kong serves every request as well with last's.
func (c *Config) CanWaitBehind(last *Config) bool {
	if last == nil || len(c.Upstreams) != len(last.Upstreams) || !slices.Equal(c.Body().WithoutUpstreams(), last.Body().WithoutUpstreams()) {
		return false
	}
	// shrunk has each upstream whose pods have changed, and says whether any has left.
	shrunk, gone, added := map[string]bool{}, map[string]*kongstate.Upstream{}, map[string]*kongstate.Upstream{}
	for i, next := range c.Upstreams {
		old := last.Upstreams[i]
		switch {
		case old == next:
			continue
		case !reflect.DeepEqual(old.Upstream, next.Upstream):
			return false
		case *next.Name == MarkerName || slices.EqualFunc(old.Targets, next.Targets, sameTarget):
			continue
		}
		left, joined := podsOnlyIn(old, next), podsOnlyIn(next, old)
		// A user has edited KongTargets or weights, or too few pods are left for Kong's retries to find one.
		if next.Source != nil || len(left)+len(joined) == 0 || 2*len(left) >= len(old.Targets) {
			return false
		}
		shrunk[*next.Name] = len(left) > 0
		for _, host := range left {
			gone[host] = next
		}
		for _, host := range joined {
			added[host] = next
		}
	}
	for host, upstream := range added {
		if gone[host] != nil && gone[host] != upstream {
			return false // The address may now be another Service's pod.
		}
	}
	return len(shrunk) > 0 && slices.EqualFunc(last.Services, c.Services, func(old, next *kongstate.Service) bool {
		neverRetries := next.Retries != nil && *next.Retries == 0
		return sameBackends(old, next) && (next.Host == nil || !neverRetries || !shrunk[*next.Host])
	})
}

func sameTarget(a, b kong.Target) bool { return same(a.Target, b.Target) && same(a.Weight, b.Weight) }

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
