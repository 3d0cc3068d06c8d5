package cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/pager"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// How the controller writes a finding as an Event. Once the finding is gone, the Event's type is Normal.
const (
	EventSource = "kongrant"
	// SeverityAnnotation holds the finding's severity, since an Event's type cannot tell errors from warnings.
	SeverityAnnotation = "kongrant.io/severity"
	// EventRenewal leaves time for retries before the API server drops an Event, by default after an hour.
	EventRenewal = 20 * time.Minute
)

// eventLife is the age past which an Event is one that a former leader left behind.
const eventLife = EventRenewal + 5*time.Minute

// Reported is what the controller says of the objects that were read. It sees what the user may not.
type Reported struct {
	Findings []findings.Finding
	// Unheard lists the namespaces whose Events the user may not list.
	Unheard []string
}

// Reported reads the controller's Events, and the status of the Gateway API routes that have no error among them.
func (r *Reader) Reported(ctx context.Context, controllerName string) (Reported, error) {
	events, unheard, err := r.warningEvents(ctx)
	if err != nil {
		return Reported{}, err
	}
	reported := Reported{Unheard: unheard}
	add := func(object *store.Entry, f findings.Finding) {
		f.Kind, f.Namespace, f.Name = object.Kind, object.Namespace, object.Name
		reported.Findings = append(reported.Findings, f)
	}
	byUID := lo.KeyBy(lo.Values(r.objects), func(entry *store.Entry) types.UID { return entry.Object.GetUID() })
	failing := map[*store.Entry]bool{}
	for _, event := range events {
		object := byUID[event.InvolvedObject.UID]
		// Whoever may write Events in one namespace does not speak for another.
		if object == nil || object.Namespace != "" && object.Namespace != event.Namespace || time.Since(event.LastTimestamp.Time) > eventLife {
			continue
		}
		isError := event.Annotations[SeverityAnnotation] == string(findings.Error)
		failing[object] = failing[object] || isError
		add(object, findings.Finding{
			Severity: lo.Ternary(isError, findings.Error, findings.Warning), Reason: findings.Reason(event.Reason), Message: event.Message,
			Hint: "the controller reported this in an Event at " + event.LastTimestamp.UTC().Format("15:04 MST"),
		})
	}
	for _, object := range r.objects {
		for _, condition := range failedConditions(object, controllerName) {
			if !failing[object] {
				add(object, findings.Finding{
					Severity: findings.Error, Reason: findings.Reason(condition.Reason), Message: condition.Message,
					Hint: "the controller reports this in the route's condition " + condition.Type,
				})
			}
		}
	}
	reported.Findings = findings.Normalize(reported.Findings)
	return reported, nil
}

// failedConditions returns the controller's conditions that say that the stored version of a route is not in effect.
func failedConditions(object *store.Entry, controllerName string) (failed []metav1.Condition) {
	status := store.StatusOf(object.Object)
	if !status.IsValid() || !status.FieldByName("Parents").IsValid() {
		return nil
	}
	parents, _ := status.FieldByName("Parents").Interface().([]gatewayv1.RouteParentStatus)
	for _, parent := range parents {
		for _, c := range parent.Conditions {
			decisive := c.Type == string(gatewayv1.RouteConditionAccepted) || c.Type == string(gatewayv1.RouteConditionResolvedRefs)
			current := string(parent.ControllerName) == controllerName && c.ObservedGeneration == object.Object.GetGeneration()
			if decisive && current && c.Status == metav1.ConditionFalse {
				failed = append(failed, c)
			}
		}
	}
	return failed
}

// warningEvents lists across the cluster if it may, and otherwise in each namespace that an object was read from.
func (r *Reader) warningEvents(ctx context.Context) (events []*corev1.Event, refused []string, err error) {
	if events, err = r.client.warningEvents(ctx, metav1.NamespaceAll); !apierrors.IsForbidden(err) {
		return events, nil, err
	}
	var mu sync.Mutex
	namespaces := lo.Compact(lo.UniqMap(lo.Keys(r.objects), func(ref store.Ref, _ int) string { return ref.Namespace }))
	err = inParallel(ctx, namespaces, func(ctx context.Context, namespace string) error {
		found, err := r.client.warningEvents(ctx, namespace)
		mu.Lock()
		defer mu.Unlock()
		if events = append(events, found...); apierrors.IsForbidden(err) {
			refused, err = append(refused, namespace), nil
		}
		return err
	})
	slices.Sort(refused)
	return events, refused, err
}

func (c *Client) warningEvents(ctx context.Context, namespace string) (events []*corev1.Event, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.request(http.MethodGet, corev1.SchemeGroupVersion.WithResource("events"), namespace).
			VersionedParams(&options, scheme.ParameterCodec).Timeout(requestTimeout).Do(ctx).Get()
	})
	selection := metav1.ListOptions{FieldSelector: "source=" + EventSource + ",type=" + corev1.EventTypeWarning}
	err = pages.EachListItemWithAlloc(ctx, selection, func(item runtime.Object) error {
		events = append(events, item.(*corev1.Event)) //nolint:forcetypeassert // The list is of Events.
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list events: %w", err)
	}
	return events, nil
}
