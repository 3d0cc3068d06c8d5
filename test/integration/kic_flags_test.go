package integration

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kongrant/kongrant/test/kongfake"
)

func TestKICsMetricsFollowPushesAndTranslations(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	controller, kong := w.startWithFake()
	pushes := fmt.Sprintf(`ingress_controller_configuration_push_count{dataplane=%q,failure_reason="",protocol="db-less",success="true"}`, kong.URL)
	Eventually(t, func(t *assert.CollectT) { assert.Positive(t, controller.Metric(t, pushes)) })
	assert.Positive(t, controller.Metric(t, `ingress_controller_translation_count{success="true"}`))
	assert.Positive(t, controller.Metric(t, fmt.Sprintf(`ingress_controller_configuration_push_last_successful{dataplane=%q}`, kong.URL)))

	w.apply(ingress("broken", "absent"))
	Eventually(t, func(t *assert.CollectT) {
		assert.Positive(t, controller.Metric(t, `ingress_controller_translation_count{success="false"}`))
		assert.InDelta(t, 1, controller.Metric(t, "ingress_controller_translation_broken_resource_count"), 0)
	})
}

func TestMetricsCanBeLimitedByRBAC(t *testing.T) {
	w := newWorld(t)
	binding := func(role, account string) string {
		return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: $class-%[2]s-metrics},
  roleRef: {kind: ClusterRole, name: %[1]q}, subjects: [{kind: ServiceAccount, namespace: $platform, name: %[2]s}]}`, role, account)
	}
	w.apply(binding("system:auth-delegator", "kongrant"), binding("$class-metrics", "reader"),
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $class-metrics}, rules: [{nonResourceURLs: [/metrics], verbs: [get]}]}`)
	bearer := func(account string) string {
		w.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: $platform, name: ` + account + `}}`)
		return "Bearer " + lo.Must(clientcmd.BuildConfigFromFlags("", w.cluster.KubeconfigFor(t, w.expand("$platform"), account))).BearerToken
	}
	want := map[string]int{
		"": http.StatusUnauthorized, "Bearer made-up": http.StatusUnauthorized, bearer("other"): http.StatusForbidden, bearer("reader"): http.StatusOK,
	}
	controller, _ := w.startWithFake("--metrics-access-filter=rbac")
	for authorization, status := range want {
		got, _, err := Get(controller.MetricsURL, "Authorization", authorization)
		require.NoError(t, err)
		assert.Equal(t, status, got)
	}
}

func TestAMissingWorkspaceIsCreated(t *testing.T) {
	w := newWorld(t)
	kong := kongfake.Start(t, kongfake.Options{Enterprise: true})
	var created atomic.Bool
	kong.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost && r.URL.Path == "/workspaces" {
			assert.JSONEq(t, `{"name": "team"}`, string(lo.Must(io.ReadAll(r.Body))))
			created.Store(true)
			return true
		}
		if created.Load() {
			r.URL.Path = strings.NewReplacer("/team/kong", "/", "/team/", "/").Replace(r.URL.Path)
		}
		return false
	})
	w.apply(shop)
	w.start("--kong-admin-url="+kong.URL, "--kong-workspace=team").AwaitReady(t)
}
