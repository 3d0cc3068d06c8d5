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

// RetryAfter is how long an unchanged object stays set aside. The cause may have been elsewhere: a
// full gateway, or one that has since been upgraded.
const RetryAfter = 10 * time.Minute

// Quarantine holds the objects that Kong has refused, until they change. The zero value is empty.
// It belongs to the goroutine that owns the store.
type Quarantine struct {
	held map[store.Ref]*rejectedObject
}

type rejectedObject struct {
	Rejection
	since time.Time
}

// Add sets a refusal's rejections aside. It reports whether that changes the next translation; if
// not, translating again is of no use.
func (q *Quarantine) Add(refusal *RejectedError, objects *store.Store) (changed bool) {
	if q.held == nil {
		q.held = map[store.Ref]*rejectedObject{}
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
		old := q.held[rejection.Ref]
		if old == nil || !current(old.versions, objects) {
			q.held[rejection.Ref], changed = &rejectedObject{rejection, time.Now()}, true
			continue
		}
		// Setting it aside was not enough.
		unmatchable, shed := lo.Union(old.Unmatchable, rejection.Unmatchable), lo.Union(old.Shed, rejection.Shed)
		changed = changed || len(unmatchable) > len(old.Unmatchable) || len(shed) > len(old.Shed) || rejection.outdated && !old.outdated
		old.Unmatchable, old.Shed, old.outdated = unmatchable, shed, old.outdated || rejection.outdated
	}
	return changed
}

// Amend releases the objects that have changed, and puts the rest into a translation's options.
// Call it after setting options.Accepted.
func (q *Quarantine) Amend(options *kongstate.Options, objects *store.Store) {
	maps.DeleteFunc(q.held, func(_ store.Ref, held *rejectedObject) bool {
		return !current(held.versions, objects) || time.Since(held.since) >= RetryAfter
	})
	options.Rejected = lo.MapValues(q.held, func(held *rejectedObject, _ store.Ref) kongstate.Rejection { return held.Rejection.Rejection })
	if outdated := lo.PickBy(q.held, func(_ store.Ref, held *rejectedObject) bool { return held.outdated }); len(outdated) > 0 {
		options.Accepted.Plugins = lo.OmitByKeys(options.Accepted.Plugins, lo.Keys(outdated))
	}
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
