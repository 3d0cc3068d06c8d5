package status

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

const (
	maxMessageLength = 1000
	// maxEventsPerObject keeps one object from using up everyone's writes.
	maxEventsPerObject = 10
	// renewAfter leaves time for retries before the API server drops an Event, by default after an hour.
	renewAfter = 20 * time.Minute
)

// planEvents gives each finding one Event when it appears, and renews that Event while the finding lasts.
func (w *Writer) planEvents(report Report) (writes []write) {
	var renewals []write
	routed := sync.OnceValue(func() map[*store.Entry]bool {
		backends := map[*store.Entry]bool{}
		for _, service := range report.State.Services {
			for _, backend := range service.Backends {
				backends[backend] = true
			}
		}
		return backends
	})
	current := map[string]bool{}
	for object, list := range withBlockedRoutes(report) {
		// These may as well be meant for another controller.
		if object.Type == store.Services.Kind && !routed()[object] || object.IsUnsupported() && annotations.IngressClass(object.Annotations()) == "" {
			continue
		}
		for _, finding := range list[:min(len(list), maxEventsPerObject)] {
			name := eventName(object, finding)
			if current[name] {
				continue
			}
			current[name] = true
			about := store.Ref{Kind: "Event", Namespace: object.Namespace, Name: name}
			send := func(ctx context.Context) error { return w.writeEvent(ctx, name, object, finding) }
			if at, known := w.written.at(name); !known {
				writes = append(writes, write{about, finding.Severity == findings.Error, send})
			} else if time.Since(at) >= renewAfter {
				renewals = append(renewals, write{about, false, send})
			}
		}
	}
	w.written.keepOnly(current)
	return append(writes, renewals...)
}

// withBlockedRoutes adds to a report's findings why each route object is blocked, where the fault is another
// object's. Someone who sees a 500 looks at the route first, and may have no rights in the other namespace.
func withBlockedRoutes(report Report) map[*store.Entry][]*findings.Finding {
	about, told := maps.Clone(report.About), map[*store.Entry]bool{}
	for _, route := range report.State.Routes {
		object, cause := route.Source, route.Blocked
		if cause == nil || told[object] || cause.Kind == object.Kind && cause.Namespace == object.Namespace && cause.Name == object.Name {
			continue
		}
		finding := findings.Errorf(cause.Reason, "it is blocked by a fault in a %s outside its namespace", cause.Kind)
		if cause.Namespace == object.Namespace {
			finding = findings.Errorf(cause.Reason, "it is blocked by %s %s: %s", cause.Kind, cause.Name, cause.Message)
		}
		told[object], about[object] = true, append([]*findings.Finding{finding}, about[object]...)
	}
	return about
}

// writtenEvents holds when each Event was last written, for as long as its finding lasts.
type writtenEvents struct {
	mu    sync.Mutex
	times map[string]time.Time
}

func (e *writtenEvents) at(name string) (time.Time, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	at, known := e.times[name]
	return at, known
}

func (e *writtenEvents) record(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.times[name] = time.Now()
}

func (e *writtenEvents) keepOnly(current map[string]bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.times, func(name string, _ time.Time) bool { return !current[name] })
}

// nextRenewal returns the wait until an Event is due, or false if there is no Event.
func (e *writtenEvents) nextRenewal() (time.Duration, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.times) == 0 {
		return 0, false
	}
	return renewAfter - time.Since(slices.MinFunc(slices.Collect(maps.Values(e.times)), time.Time.Compare)), true
}

// eventName is the same for every leader, so that a new one repeats no Event.
func eventName(object *store.Entry, finding *findings.Finding) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %s %s", object.Object.GetUID(), finding.Reason, finding.Message))
	return fmt.Sprintf("kongrant.%x", digest[:12])
}

func (w *Writer) writeEvent(ctx context.Context, name string, object *store.Entry, finding *findings.Finding) error {
	now := metav1.Now()
	events := w.options.Events.Events(cmp.Or(object.Namespace, metav1.NamespaceDefault))
	create := func() error {
		_, err := events.Create(ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			InvolvedObject: corev1.ObjectReference{
				APIVersion: object.Object.GetObjectKind().GroupVersionKind().GroupVersion().String(),
				Kind:       object.Kind, Namespace: object.Namespace, Name: object.Name, UID: object.Object.GetUID(),
			},
			Type: corev1.EventTypeWarning, Reason: string(finding.Reason), Message: lo.Ellipsis(finding.Message, maxMessageLength),
			Source: corev1.EventSource{Component: "kongrant"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
		}, metav1.CreateOptions{})
		return err
	}
	// Any write restarts the Event's time to live.
	renew := func() error {
		seenAgain := fmt.Appendf(nil, `{"lastTimestamp":%q}`, now.UTC().Format(time.RFC3339))
		_, err := events.Patch(ctx, name, types.MergePatchType, seenAgain, metav1.PatchOptions{})
		return err
	}
	var err error
	if _, known := w.written.at(name); known {
		if err = renew(); apierrors.IsNotFound(err) {
			err = create()
		}
	} else if err = create(); apierrors.IsAlreadyExists(err) {
		err = renew()
	}
	// A role may have no right to Events in some namespace, and a namespace that is being deleted takes none.
	if err == nil || apierrors.IsForbidden(err) {
		w.written.record(name)
	}
	return err
}
