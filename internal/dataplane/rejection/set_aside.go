package rejection

import (
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

// RetryAfter is how long an unchanged object stays set aside. The cause may have been elsewhere, as in
// a node that has since been upgraded.
const RetryAfter = 10 * time.Minute

// SetAside holds the objects that Kong has refused, until they change. The zero value is empty.
// It is not safe for concurrent use.
type SetAside struct {
	held map[store.Ref]rejectedObject
	// fullAt is the size of configuration that is known to leave no room for what was shed, or zero.
	fullAt int
}

type rejectedObject struct {
	Rejection
	since time.Time
}

// Clone returns a copy that changes by itself.
func (s *SetAside) Clone() SetAside { return SetAside{maps.Clone(s.held), s.fullAt} }

// Add sets a refusal's objects aside, given the store that was translated. It reports whether that
// changes the next translation of that store; if not, translating again is of no use.
func (s *SetAside) Add(refusal *Error, objects *store.Store) (changed bool) {
	for _, rejection := range refusal.Rejections {
		if len(rejection.versions) == 0 {
			rejection.versions = lo.Compact([]*store.Entry{objects.Get(rejection.Ref)})
		}
		if service := objects.Get(rejection.Ref); service != nil && (service.Type == store.Services.Kind || service.Type == store.KongServiceFacades.Kind) {
			// Its upstream has its tags, although a policy may be what needs mending.
			named := annotations.ParseService(service.Annotations())
			rejection.versions = lo.Compact(append(slices.Clone(rejection.versions),
				objects.Get(store.KongUpstreamPolicies.Ref(service.Namespace, named.UpstreamPolicy)),
				objects.Get(store.KongIngresses.Ref(service.Namespace, named.KongIngress))))
		}
		if s.fullAt == 0 {
			s.fullAt = rejection.limit
		}
		old, isHeld := s.held[rejection.Ref]
		if !isHeld || !current(old.versions, objects) {
			lazy.Set(&s.held, rejection.Ref, rejectedObject{rejection, time.Now()})
			changed = true
			continue
		}
		// Setting the object aside was not enough.
		merged := old
		merged.LeftOut = lo.Union(old.LeftOut, rejection.LeftOut)
		merged.Withheld = lo.Union(old.Withheld, rejection.Withheld)
		merged.outdated = old.outdated || rejection.outdated
		merged.MakesRoom = old.MakesRoom || rejection.MakesRoom
		leavesOutMore := len(merged.LeftOut) > len(old.LeftOut) || len(merged.Withheld) > len(old.Withheld) || merged.MakesRoom != old.MakesRoom
		if leavesOutMore || merged.outdated != old.outdated {
			merged.size += rejection.size
			s.held[rejection.Ref] = merged
			changed = true
		}
	}
	return changed
}

// Exclude releases the objects that have changed, and returns the options for a translation without the rest.
func (s *SetAside) Exclude(options translator.Options, objects *store.Store) translator.Options {
	maps.DeleteFunc(s.held, func(_ store.Ref, held rejectedObject) bool {
		return !current(held.versions, objects) || time.Since(held.since) >= RetryAfter
	})
	options.Rejected = make(map[store.Ref]kongstate.Rejection, len(s.held))
	var outdated []store.Ref
	for ref, held := range s.held {
		options.Rejected[ref] = held.Rejection.Rejection
		if held.outdated {
			outdated = append(outdated, ref)
		}
	}
	if len(outdated) > 0 {
		options.Accepted.Plugins = lo.OmitByKeys(options.Accepted.Plugins, outdated)
	}
	return options
}

// ReleaseUnconfirmed is for when a push has succeeded. It reports whether any object was released.
func (s *SetAside) ReleaseUnconfirmed() bool {
	before := len(s.held)
	maps.DeleteFunc(s.held, func(_ store.Ref, held rejectedObject) bool { return held.unconfirmed })
	return len(s.held) < before
}

// ReleaseWhatFits releases, oldest first, the shed objects that fit beside a configuration that Kong
// has accepted, and reports whether there were any. So that no object comes and goes at the limit, a
// margin stays free, and each release waits until the configuration has shrunk by that margin.
func (s *SetAside) ReleaseWhatFits(accepted *rollout.Config) (released bool) {
	shed := lo.Filter(lo.Values(s.held), func(held rejectedObject, _ int) bool { return held.limit > 0 })
	if len(shed) == 0 {
		s.fullAt = 0
		return false
	}
	size := accepted.Body().Len()
	s.fullAt = max(s.fullAt, size)
	slices.SortFunc(shed, func(a, b rejectedObject) int { return store.CompareAge(a.versions[0], b.versions[0]) })
	taken := size
	for _, held := range shed {
		if margin := held.limit / 32; size+margin <= s.fullAt && taken+held.size+margin <= held.limit {
			delete(s.held, held.Ref)
			taken += held.size
			released = true
		}
	}
	if released {
		s.fullAt = size
	}
	return released
}

// Len returns how many objects are set aside.
func (s *SetAside) Len() int { return len(s.held) }

func current(versions []*store.Entry, objects *store.Store) bool {
	return !slices.ContainsFunc(versions, func(then *store.Entry) bool { return !sameVersion(then, objects.Get(then.Ref)) })
}

// sameVersion overlooks a change of status, which reporting a rejection causes.
func sameVersion(then, now *store.Entry) bool {
	if now == nil || now == then {
		return now == then
	}
	a, b := then.Object, now.Object
	return a.GetGeneration() != 0 && a.GetGeneration() == b.GetGeneration() && a.GetUID() == b.GetUID() &&
		maps.Equal(a.GetAnnotations(), b.GetAnnotations()) && maps.Equal(a.GetLabels(), b.GetLabels())
}
