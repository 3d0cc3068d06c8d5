package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/testenv"
)

const linkCutLength = 2 * time.Second

// faults go on all through the run, also while Kong or the API server restarts.
type faults struct {
	cluster    *testenv.Cluster
	link       *testenv.APIProxy
	kong       *kongNode
	bystanders []bystander
	// tenant lends its backend to the faults' own objects.
	tenant tenant

	moves, flaps, reorderings, linkCuts, revocations int
	slowestRevocation                                time.Duration
}

func (f *faults) String() string {
	return fmt.Sprintf("%d endpoint moves, %d edits of a refused plugin, %d reorderings, %d link cuts, %d revocations (the slowest took %s)",
		f.moves, f.flaps, f.reorderings, f.linkCuts, f.revocations, f.slowestRevocation.Round(100*time.Millisecond))
}

func (f *faults) start(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	streams := uint64(100)
	every := func(interval time.Duration, count *int, fault func(*rand.Rand) error) {
		streams++
		random := rand.New(rand.NewPCG(*seed, streams))
		running.Go(func() {
			for ticks := time.Tick(interval); ctx.Err() == nil; <-ticks {
				// A write fails while the API server restarts.
				if fault(random) == nil {
					*count++
				}
			}
		})
	}
	every(time.Second, &f.moves, func(random *rand.Rand) error {
		service := bystanderRules[random.IntN(len(bystanderRules))].name
		return f.cluster.TryApply(ctx, f.bystanders[random.IntN(bystanders)].endpoints(service, random.IntN(podsPerBackend)))
	})
	every(time.Second, &f.flaps, func(*rand.Rand) error { return f.cluster.TryApply(ctx, flappingPlugin(10+f.flaps)) })
	every(3*time.Second, &f.reorderings, func(random *rand.Rand) error {
		// A few bystanders get them all, so that some arrive while an earlier one is on its way.
		return f.cluster.TryApply(ctx, f.bystanders[random.IntN(5)].reordered(random))
	})
	every(15*time.Second, &f.linkCuts, func(*rand.Rand) error { return f.cutLink(ctx) })
	every(5*time.Second, &f.revocations, func(*rand.Rand) error { return f.revokeKey(ctx, t) })
	t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
		assert.Positive(t, min(f.moves, f.flaps, f.reorderings, f.linkCuts, f.revocations), "a kind of fault never happened: %s", f)
	}
}

// lateTenant moves the first tenant's objects to the namespace of the route that comes and goes during link cuts.
var lateTenant = strings.NewReplacer(tenant{}.namespace(), "late")

// atRest is the faults' objects with no fault in them.
func (f *faults) atRest() string {
	return strings.Join([]string{
		flappingPlugin(1), f.service("flapping", "limit"), f.ingress("flapping"),
		auth("late", soundAuth), rotatingKey(f.revocations), rotatingConsumer,
		lateTenant.Replace(f.tenant.consumer("late")), lateTenant.Replace(f.tenant.key(0)),
	}, "\n---\n")
}

// flappingPlugin passes kongrant's checks. Only Kong knows that a limit for a second must not be above that for a minute.
func flappingPlugin(perSecond int) string {
	return plugin("flapping", "limit", "rate-limiting", fmt.Sprintf("{second: %d, minute: 5, policy: local}", perSecond))
}

func (f *faults) service(namespace, plugins string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: api, namespace: %s, annotations: {konghq.com/plugins: %q}},
  spec: {type: ExternalName, externalName: %s}}`, namespace, plugins, testenv.BackendHost)
}

func (f *faults) ingress(namespace string) string {
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: api, namespace: %[1]s},
  spec: {ingressClassName: kong, rules: [{host: %[1]s.test, http: {paths: [
    {path: /, pathType: Prefix, backend: {service: {name: api, port: {number: %[2]s}}}}]}}]}}`, namespace, f.tenant.backendPort)
}

// cutLink has the controller miss two writes. The cluster never asks for the route without its plugin,
// but a controller that learns of them in the wrong order would serve it so.
func (f *faults) cutLink(ctx context.Context) error {
	defer f.link.Cut(testenv.APIRequest{})()
	defer time.Sleep(linkCutLength)
	if f.linkCuts%2 == 0 {
		return f.cluster.TryApply(ctx, f.service("late", "auth")+"\n---\n"+f.ingress("late"))
	}
	ingress := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: "late", Name: "api"}}
	if err := f.cluster.Client.Delete(ctx, ingress); client.IgnoreNotFound(err) != nil {
		return err
	}
	return f.cluster.TryApply(ctx, f.service("late", ""))
}

const rotatingConsumer = `{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: rotating, credentials: [rotating],
  metadata: {name: rotating, namespace: platform, annotations: {kubernetes.io/ingress.class: kong}}}`

func rotatingKey(version int) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, stringData: {key: rotating-%d},
  metadata: {name: rotating, namespace: platform, labels: {konghq.com/credential: key-auth}}}`, version)
}

// revokeKey waits until the present key works, replaces it, and waits until Kong refuses it.
func (f *faults) revokeKey(ctx context.Context, t *testing.T) error {
	old := request{host: f.bystanders[0].namespace() + ".test", path: "/admin", key: fmt.Sprint("rotating-", f.revocations)}
	await := func(status int) {
		for deadline := time.Now().Add(integration.Patience); f.kong.proxyURL != "" && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if old.send(ctx, f.kong).status == status {
				return
			}
			if time.Now().After(deadline) {
				t.Errorf("key %s does not get status %d within %s", old.key, status, integration.Patience)
				return
			}
		}
	}
	await(http.StatusOK)
	// A write that fails may have been stored all the same, so it is repeated.
	for f.cluster.TryApply(ctx, rotatingKey(f.revocations+1)) != nil {
		if time.Sleep(time.Second); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	revoked := time.Now()
	await(http.StatusUnauthorized)
	f.slowestRevocation = max(f.slowestRevocation, time.Since(revoked))
	return nil
}
