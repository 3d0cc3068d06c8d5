package push

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
)

// RejectedError is Kong's refusal of a configuration. It holds no value from a Secret.
type RejectedError struct {
	// Status is the HTTP status of the refusal.
	Status int
	// Rejections is empty if the refusal could not be traced to any object.
	Rejections []Rejection
}

// Rejection is an object that has to be set aside.
type Rejection struct {
	store.Ref
	kongstate.Rejection

	// versions holds the object and those it drew on, as they were when it was refused.
	versions []*store.Entry
	// outdated says that what Kong refused is the plugin's last accepted version.
	outdated bool
	// unconfirmed marks an object that may be sound, and is set aside only so that one push succeeds.
	unconfirmed bool
	// size is the bytes that setting the object aside saves, and limit what the gateway takes. Both
	// are zero unless the configuration was too large.
	size, limit int
}

func (e *RejectedError) Error() string {
	text := fmt.Sprintf("Kong refused the configuration with %d %s", e.Status, http.StatusText(e.Status))
	switch len(e.Rejections) {
	case 0:
		return text + ", and no object could be found at fault; see Kong's error log"
	case 1:
		return fmt.Sprintf("%s: %s: %s", text, e.Rejections[0].Ref, e.Rejections[0].Message)
	}
	return fmt.Sprintf("%s: %s: %s (and %d more objects)", text, e.Rejections[0].Ref, e.Rejections[0].Message, len(e.Rejections)-1)
}

// Confirmed returns the refusal without the objects that are set aside for one push only.
func (e *RejectedError) Confirmed() *RejectedError {
	return &RejectedError{e.Status, slices.DeleteFunc(slices.Clone(e.Rejections), func(r Rejection) bool { return r.unconfirmed })}
}

// RetryAfter is how long an unchanged object stays set aside. The cause may have been elsewhere, as in
// a gateway that has since been upgraded.
const RetryAfter = 10 * time.Minute

// Quarantine holds the objects that Kong has refused, until they change. The zero value is empty.
// It is not safe for concurrent use.
type Quarantine struct {
	held map[store.Ref]rejectedObject
	// fullAt is the size of configuration that is known to leave no room for what was shed, or zero.
	fullAt int
}

type rejectedObject struct {
	Rejection
	since time.Time
}

// Clone returns a quarantine that changes apart from this one.
func (q *Quarantine) Clone() Quarantine { return Quarantine{maps.Clone(q.held), q.fullAt} }

// Add sets a refusal's objects aside, given the store that was translated. It reports whether that
// changes the next translation of that store; if not, translating again is of no use.
func (q *Quarantine) Add(refusal *RejectedError, objects *store.Store) (changed bool) {
	if q.held == nil {
		q.held = map[store.Ref]rejectedObject{}
	}
	for _, rejection := range refusal.Rejections {
		if len(rejection.versions) == 0 {
			rejection.versions = lo.Compact([]*store.Entry{objects.Get(rejection.Ref)})
		}
		if service := objects.Get(rejection.Ref); service != nil && service.Type == store.Services.Kind {
			// Its upstream has its tags, although a policy may be what needs mending.
			policy := store.KongUpstreamPolicies.Ref(service.Namespace, annotations.ParseService(service.Annotations()).UpstreamPolicy)
			rejection.versions = lo.Compact(append(slices.Clone(rejection.versions), objects.Get(policy)))
		}
		if q.fullAt == 0 {
			q.fullAt = rejection.limit
		}
		old, isHeld := q.held[rejection.Ref]
		if !isHeld || !current(old.versions, objects) {
			q.held[rejection.Ref] = rejectedObject{rejection, time.Now()}
			changed = true
			continue
		}
		// Setting it aside was not enough.
		merged := old
		merged.Unmatchable = lo.Union(old.Unmatchable, rejection.Unmatchable)
		merged.Shed = lo.Union(old.Shed, rejection.Shed)
		merged.outdated = old.outdated || rejection.outdated
		merged.MakesRoom = old.MakesRoom || rejection.MakesRoom
		leavesOutMore := len(merged.Unmatchable) > len(old.Unmatchable) || len(merged.Shed) > len(old.Shed) || merged.MakesRoom != old.MakesRoom
		if leavesOutMore || merged.outdated != old.outdated {
			merged.size += rejection.size
			q.held[rejection.Ref] = merged
			changed = true
		}
	}
	return changed
}

// Amend releases the objects that have changed, and puts the rest into a translation's options.
// Call it after setting options.Accepted.
func (q *Quarantine) Amend(options *stage.Options, objects *store.Store) {
	maps.DeleteFunc(q.held, func(_ store.Ref, held rejectedObject) bool {
		return !current(held.versions, objects) || time.Since(held.since) >= RetryAfter
	})
	options.Rejected = make(map[store.Ref]kongstate.Rejection, len(q.held))
	var outdated []store.Ref
	for ref, held := range q.held {
		options.Rejected[ref] = held.Rejection.Rejection
		if held.outdated {
			outdated = append(outdated, ref)
		}
	}
	if len(outdated) > 0 {
		options.Accepted.Plugins = lo.OmitByKeys(options.Accepted.Plugins, outdated)
	}
}

// ReleaseUnconfirmed is for when a push has succeeded. It reports whether any object was released.
func (q *Quarantine) ReleaseUnconfirmed() bool {
	before := len(q.held)
	maps.DeleteFunc(q.held, func(_ store.Ref, held rejectedObject) bool { return held.unconfirmed })
	return len(q.held) < before
}

// ReleaseWhatFits releases, oldest first, the shed objects that fit beside a configuration that Kong
// has accepted, and reports whether there were any. So that no object comes and goes at the limit, a
// margin stays free, and each release waits until the configuration has shrunk by that margin.
func (q *Quarantine) ReleaseWhatFits(accepted *Config) (released bool) {
	var shed []rejectedObject
	for _, held := range q.held {
		if held.limit > 0 {
			shed = append(shed, held)
		}
	}
	if len(shed) == 0 {
		q.fullAt = 0
		return false
	}
	size := accepted.body().Len()
	q.fullAt = max(q.fullAt, size)
	slices.SortFunc(shed, func(a, b rejectedObject) int { return store.CompareAge(a.versions[0], b.versions[0]) })
	taken := size
	for _, held := range shed {
		if margin := held.limit / 32; size+margin <= q.fullAt && taken+held.size+margin <= held.limit {
			delete(q.held, held.Ref)
			taken += held.size
			released = true
		}
	}
	if released {
		q.fullAt = size
	}
	return released
}

// Len returns how many objects are set aside.
func (q *Quarantine) Len() int { return len(q.held) }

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
