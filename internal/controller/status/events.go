package status

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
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

	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

const (
	maxMessageLength = 1000
	// maxEventsPerObject keeps one object from using up everyone's writes.
	maxEventsPerObject = 10
)

// planEvents gives each finding one Event when it appears, renews that Event while the finding lasts, and then marks it as resolved.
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
		// It may as well be meant for another controller.
		if object.Type == store.Services.Kind && !routed()[object] {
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
			} else if time.Since(at) >= cluster.EventRenewal {
				renewals = append(renewals, write{about, false, send})
			}
		}
	}
	for name, event := range w.written.except(current) {
		resolve := func(ctx context.Context) error { return w.resolveEvent(ctx, name, event) }
		renewals = append(renewals, write{store.Ref{Kind: "Event", Namespace: event.namespace, Name: name}, false, resolve})
	}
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
		finding := findings.Errorf(cause.Reason, "requests fail because of an error in a %s outside this namespace; ask the gateway's owner", cause.Kind)
		if cause.Namespace == object.Namespace {
			finding = findings.Errorf(cause.Reason, "requests fail because of %s %s: %s", cause.Kind, cause.Name, cause.Message)
		}
		told[object], about[object] = true, append([]*findings.Finding{finding}, about[object]...)
	}
	return about
}

// writtenEvents holds each Event that was written and is not yet marked as resolved, by name.
type writtenEvents struct {
	mu     sync.Mutex
	events map[string]writtenEvent
}

type writtenEvent struct {
	namespace, message string
	at                 time.Time
}

func (e *writtenEvents) at(name string) (time.Time, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	event, known := e.events[name]
	return event.at, known
}

func (e *writtenEvents) record(name string, event writtenEvent) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.events[name] = event
}

func (e *writtenEvents) forget(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.events, name)
}

func (e *writtenEvents) except(current map[string]bool) map[string]writtenEvent {
	e.mu.Lock()
	defer e.mu.Unlock()
	return lo.OmitBy(e.events, func(name string, _ writtenEvent) bool { return current[name] })
}

// nextRenewal returns the wait until an Event is due, or false if there is no Event.
func (e *writtenEvents) nextRenewal() (time.Duration, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.events) == 0 {
		return 0, false
	}
	oldest := slices.MinFunc(lo.Values(e.events), func(a, b writtenEvent) int { return a.at.Compare(b.at) })
	return cluster.EventRenewal - time.Since(oldest.at), true
}

// eventName is the same for every leader, so that a new one repeats no Event.
func eventName(object *store.Entry, finding *findings.Finding) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %s %s", object.Object.GetUID(), finding.Reason, finding.Message))
	return fmt.Sprintf("kongrant.%x", digest[:12])
}

func (w *Writer) writeEvent(ctx context.Context, name string, object *store.Entry, finding *findings.Finding) error {
	now := metav1.Now()
	written := writtenEvent{cmp.Or(object.Namespace, metav1.NamespaceDefault), lo.Ellipsis(finding.Message, maxMessageLength), now.Time}
	create := func() error {
		_, err := w.options.Events.Events(written.namespace).Create(ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{cluster.SeverityAnnotation: string(finding.Severity)}},
			InvolvedObject: corev1.ObjectReference{
				APIVersion: object.Object.GetObjectKind().GroupVersionKind().GroupVersion().String(),
				Kind:       object.Kind, Namespace: object.Namespace, Name: object.Name, UID: object.Object.GetUID(),
			},
			Type: corev1.EventTypeWarning, Reason: string(finding.Reason), Message: written.message,
			Source: corev1.EventSource{Component: cluster.EventSource}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
		}, metav1.CreateOptions{})
		return err
	}
	renew := func() error {
		return w.patchEvent(ctx, name, written.namespace, corev1.EventTypeWarning, written.message, finding.Severity)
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
		w.written.record(name, written)
	}
	return err
}

// resolveEvent says that a finding is gone, or its Event would mislead people and commands until it expires.
func (w *Writer) resolveEvent(ctx context.Context, name string, event writtenEvent) error {
	err := w.patchEvent(ctx, name, event.namespace, corev1.EventTypeNormal, "Resolved: "+event.message, "")
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		w.written.forget(name)
	}
	return err
}

// patchEvent also restarts the Event's time to live, as any write does.
func (w *Writer) patchEvent(ctx context.Context, name, namespace, eventType, message string, severity findings.Severity) error {
	type metadata struct {
		Annotations map[string]findings.Severity `json:"annotations"`
	}
	patch := lo.Must(json.Marshal(struct {
		Metadata      metadata    `json:"metadata"`
		Type          string      `json:"type"`
		Message       string      `json:"message"`
		LastTimestamp metav1.Time `json:"lastTimestamp"`
	}{metadata{map[string]findings.Severity{cluster.SeverityAnnotation: severity}}, eventType, message, metav1.Now()}))
	_, err := w.options.Events.Events(namespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
