package integration

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/kongrant/kongrant/test/kongfake"
)

// throughProxy returns the setting that sends the controller's requests to the API server past a
// function, which may answer them itself.
func (w *world) throughProxy(intercept func(http.ResponseWriter, *http.Request) (answered bool)) string {
	proxy := httputil.NewSingleHostReverseProxy(lo.Must(url.Parse(w.cluster.Config.Host)))
	proxy.Transport, proxy.FlushInterval = lo.Must(rest.TransportFor(w.cluster.Config)), -1
	proxy.ErrorLog = log.New(io.Discard, "", 0) // It would report each watch that the test's end cuts off.
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if !intercept(response, request) {
			proxy.ServeHTTP(response, request)
		}
	}))
	w.t.Cleanup(server.Close)
	return "--apiserver-host=" + server.URL
}

// withRoles returns the setting that gives the controller Roles in the world's namespaces, and no
// ClusterRole. It can read Kong's resources that are named, and Kubernetes' own.
func (w *world) withRoles(kongResources string) string {
	name := w.expand("$class")
	for _, namespace := range []string{"$platform", "$shop", "$partners"} {
		w.apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: controller, namespace: %[1]s}
rules:
- {apiGroups: ["", discovery.k8s.io, networking.k8s.io], resources: [secrets, services, endpointslices, ingresses], verbs: [list, watch]}
- {apiGroups: [gateway.networking.k8s.io], resources: [referencegrants], verbs: [list, watch]}
- {apiGroups: [configuration.konghq.com], resources: [%[2]s], verbs: [list, watch]}
- {apiGroups: [configuration.konghq.com], resources: [kongconsumers/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: controller, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: controller}
subjects: [{kind: User, name: $class}]`, namespace, kongResources))
	}
	addingUser.Lock()
	defer addingUser.Unlock()
	user, err := w.cluster.Env.AddUser(envtest.User{Name: name}, nil)
	require.NoError(w.t, err)
	path := filepath.Join(w.t.TempDir(), "kubeconfig")
	require.NoError(w.t, os.WriteFile(path, lo.Must(user.KubeConfig()), 0o600))
	return "--kubeconfig=" + path
}

// addingUser guards envtest's certificate authority.
var addingUser sync.Mutex

func TestRunsWithRolesOnlyAndNoGetOnSecrets(t *testing.T) {
	w := newWorld(t)
	w.apply(shop, credential("acme", "acme-key"), consumer("acme", ""))
	_, kong := w.startWithFake(w.withRoles("kongplugins, kongconsumers, kongconsumergroups"))
	requireAlwaysProtected(t, kong)
	awaitConfig(t, kong, "acme-key")
	w.awaitCondition("KongConsumer", "$partners", "acme", "Programmed", "True/Programmed")
}

func TestAForbiddenEssentialKindIsNotTakenAsEmpty(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	kong := kongfake.Start(t, kongfake.Options{})
	controller := w.start(w.withRoles("kongconsumers, kongconsumergroups"), "--kong-admin-url="+kong.URL, "--unresolved-plugins=skip")
	controller.awaitLog(t, "waiting for kind KongPlugin")
	assert.False(t, controller.Ready())
	assert.Zero(t, kong.Posts())
}

func TestARunningGlobalPluginIsNotLostWithTheRightToListIt(t *testing.T) {
	needsRole(t, "base", "chart")
	w := newWorld(t)
	w.apply(globalPlugin("key-auth", "{}"), service("orders", ""), ingress("orders", "orders"))
	first, kong := w.startWithFake()
	first.Stop(t)
	second := w.start(w.withRoles("kongplugins, kongconsumers, kongconsumergroups"), "--kong-admin-url="+kong.URL)
	second.awaitLog(t, "the role cannot list them")
	requireAlwaysProtected(t, kong)
}

func TestNothingIsPushedUntilEveryKindIsListed(t *testing.T) {
	w := newWorld(t)
	w.apply(shop)
	var mended atomic.Bool
	failingPlugins := w.throughProxy(func(response http.ResponseWriter, request *http.Request) bool {
		fail := strings.HasSuffix(request.URL.Path, "/kongplugins") && !mended.Load()
		if fail {
			response.WriteHeader(http.StatusInternalServerError)
		}
		return fail
	})
	kong := kongfake.Start(t, kongfake.Options{})
	controller := w.start(failingPlugins, "--kong-admin-url="+kong.URL)
	controller.awaitLog(t, "waiting for kind KongPlugin")
	assert.False(t, controller.Ready())
	status, _, _ := Get(controller.ProbeURL + "/healthz")
	assert.Equal(t, http.StatusOK, status)

	mended.Store(true)
	controller.AwaitReady(t)
	requireAlwaysProtected(t, kong)
}

func (c *Controller) awaitLog(t *testing.T, text string) {
	t.Helper()
	Eventually(t, func(collect *assert.CollectT) { assert.Contains(collect, c.Log(t), text) })
}
