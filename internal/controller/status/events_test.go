package status

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/kubernetes/typed/core/v1/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

func TestAnEventIsRenewedForAsLongAsItsFindingLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &fake.FakeCoreV1{Fake: &clienttesting.Fake{}}
		tracker := clienttesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())
		server.AddReactor("*", "*", clienttesting.ObjectReaction(tracker))
		resource := corev1.SchemeGroupVersion.WithResource("events")
		onlyEvent := func() corev1.Event {
			list, err := tracker.List(resource, corev1.SchemeGroupVersion.WithKind("Event"), "shop")
			require.NoError(t, err)
			require.Len(t, list.(*corev1.EventList).Items, 1)
			return list.(*corev1.EventList).Items[0]
		}
		writer := NewWriter(nil, cluster.NewMirror(nil, cluster.Scope{}), Options{Events: server, Limiter: flowcontrol.NewFakeAlwaysRateLimiter()})
		go writer.Run(t.Context())
		result := translator.Translate(store.New(), translator.Options{})
		ingress := store.Ingresses.Entry(&networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders"}}, nil)
		denied := Report{Result: result, About: map[*store.Entry][]*findings.Finding{ingress: {findings.Errorf(findings.RefNotPermitted, "no grant")}}}
		writer.Publish(types.NamespacedName{}, denied)

		for range 18 {
			time.Sleep(10*time.Minute + time.Second)
			assert.Less(t, time.Since(onlyEvent().LastTimestamp.Time), 30*time.Minute)
		}
		assert.Len(t, server.Actions(), 10, "one creation, and three renewals an hour")

		require.NoError(t, tracker.Delete(resource, "shop", onlyEvent().Name))
		time.Sleep(cluster.EventRenewal)
		assert.Equal(t, "RefNotPermitted", onlyEvent().Reason, "an Event that has expired is made again")

		writer.Publish(types.NamespacedName{}, Report{Result: result})
		server.ClearActions()
		time.Sleep(time.Hour)
		assert.Len(t, server.Actions(), 1)
		assert.Equal(t, "Normal Resolved: no grant", onlyEvent().Type+" "+onlyEvent().Message)

		writer.Publish(types.NamespacedName{}, denied)
		time.Sleep(time.Minute)
		assert.Equal(t, "Warning no grant", onlyEvent().Type+" "+onlyEvent().Message)
		assert.Equal(t, "error", onlyEvent().Annotations[cluster.SeverityAnnotation])
	})
}

func TestAPanicWhilePlanningEndsOnlyThatRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &fake.FakeCoreV1{Fake: &clienttesting.Fake{}}
		writer := NewWriter(nil, cluster.NewMirror(nil, cluster.Scope{}), Options{Events: server, Limiter: flowcontrol.NewFakeAlwaysRateLimiter()})
		go writer.Run(t.Context())
		result := translator.Translate(store.New(), translator.Options{})
		ingress := store.Ingresses.Entry(&networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders"}}, nil)
		for _, finding := range []*findings.Finding{nil, findings.Errorf(findings.RefNotPermitted, "no grant")} {
			writer.Publish(types.NamespacedName{}, Report{Result: result, About: map[*store.Entry][]*findings.Finding{ingress: {finding}}})
			time.Sleep(time.Minute)
		}
		assert.Len(t, server.Actions(), 1)
	})
}
