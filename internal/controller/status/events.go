package status

import (
	"context"
	"crypto/sha256"
	"fmt"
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
)

// planEvents gives each finding one Event when it appears.
func (w *Writer) planEvents(report Report) (writes []write) {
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
	for object, list := range report.About {
		// These may as well be meant for another controller.
		if object.Type == store.Services.Kind && !routed()[object] || object.IsUnsupported() && annotations.IngressClass(object.Annotations()) == "" {
			continue
		}
		for _, finding := range list[:min(len(list), maxEventsPerObject)] {
			name := eventName(object, finding)
			if _, told := w.told.Load(name); !told && !current[name] {
				writes = append(writes, write{
					store.Ref{Kind: "Event", Namespace: object.Namespace, Name: name},
					finding.Severity == findings.Error,
					func(ctx context.Context) error { return w.tell(ctx, name, object, finding) },
				})
			}
			current[name] = true
		}
	}
	for name := range w.told.Range {
		if !current[name.(string)] { //nolint:forcetypeassert // Its keys are names.
			w.told.Delete(name)
		}
	}
	return writes
}

// eventName is the same for every leader, so that a new one repeats no Event.
func eventName(object *store.Entry, finding *findings.Finding) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %s %s", object.Object.GetUID(), finding.Reason, finding.Message))
	return fmt.Sprintf("kongrant.%x", digest[:12])
}

func (w *Writer) tell(ctx context.Context, name string, object *store.Entry, finding *findings.Finding) error {
	now := metav1.Now()
	events := w.options.Events.Events(lo.CoalesceOrEmpty(object.Namespace, metav1.NamespaceDefault))
	_, err := events.Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: object.Object.GetObjectKind().GroupVersionKind().GroupVersion().String(),
			Kind:       object.Kind, Namespace: object.Namespace, Name: object.Name, UID: object.Object.GetUID(),
		},
		Type: corev1.EventTypeWarning, Reason: string(finding.Reason), Message: lo.Ellipsis(finding.Message, maxMessageLength),
		Source: corev1.EventSource{Component: "kongrant"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		seenAgain := fmt.Appendf(nil, `{"lastTimestamp":%q}`, now.UTC().Format(time.RFC3339))
		_, err = events.Patch(ctx, name, types.MergePatchType, seenAgain, metav1.PatchOptions{})
	}
	// A role may have no right to Events in some namespace, and one that is being deleted takes none.
	if err == nil || apierrors.IsForbidden(err) {
		w.told.Store(name, true)
	}
	return err
}
