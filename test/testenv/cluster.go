package testenv

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	kongv1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1"
	kongv1alpha1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1alpha1"
	kongv1beta1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1beta1"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	gatewayv1beta1 "sigs.k8s.io/gateway-api/apis/v1beta1"
)

// ClusterOptions configures a Cluster. The zero value installs every CRD.
type ClusterOptions struct {
	// WithoutCRDs leaves out CRDs, each given by its name or its whole group, until InstallCRDs.
	WithoutCRDs []string
}

// Cluster is a running kube-apiserver and etcd. It has no controllers and no nodes: nothing
// creates EndpointSlices, collects garbage or finishes deleting a Namespace.
type Cluster struct {
	// Config, Client and the file at KubeconfigPath all act as a cluster administrator.
	Config         *rest.Config
	Client         client.WithWatch
	KubeconfigPath string
	// Env gives access to the rest of envtest, such as AddUser.
	Env *envtest.Environment

	dir      string
	portLock io.Closer
}

// StartCluster starts a cluster from the binaries in KUBEBUILDER_ASSETS until the test ends, or
// skips the test if that is unset.
func StartCluster(t testing.TB, opts ClusterOptions) *Cluster {
	t.Helper()
	own := &SharedCluster{Options: opts}
	t.Cleanup(func() { require.NoError(t, own.Stop()) })
	return own.Get(t)
}

// SharedCluster is one cluster for all tests of a package. It starts with the first Get, and
// TestMain must Stop it after m.Run.
type SharedCluster struct {
	Options ClusterOptions

	once    sync.Once
	cluster Cluster
	err     error
}

// Get returns the cluster, or skips the test if KUBEBUILDER_ASSETS is unset.
func (s *SharedCluster) Get(t testing.TB) *Cluster {
	t.Helper()
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Skip("KUBEBUILDER_ASSETS is not set, so there is no API server to test against (make test sets it)")
	}
	s.once.Do(func() { s.err = s.cluster.start(s.Options) })
	require.NoError(t, s.err, "start the cluster")
	return &s.cluster
}

// Stop stops the cluster, if any test asked for it.
func (s *SharedCluster) Stop() error {
	c := &s.cluster
	if c.Env == nil {
		return nil
	}
	return errors.Join(c.Env.Stop(), c.portLock.Close(), os.RemoveAll(c.dir))
}

func (c *Cluster) start(opts ClusterOptions) error {
	_, crds, err := splitCRDs(opts.WithoutCRDs)
	if err != nil {
		return err
	}
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	guarded, err := moduleFolder(thisModule, "test/testenv/guarded")
	if err != nil {
		return err
	}
	if c.dir, err = os.MkdirTemp("", "cluster"); err != nil {
		return err
	}
	var port int
	if port, c.portLock, err = reservePort(); err != nil {
		return err
	}

	// Unless it is set, envtest prints a stack trace to say so.
	logf.SetLogger(logr.Discard())
	c.Env = &envtest.Environment{
		Scheme:                   scheme,
		UseExistingCluster:       new(false), // whatever USE_EXISTING_CLUSTER says
		CRDInstallOptions:        crdInstallOptions(crds),
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}
	c.Env.ControlPlane.Etcd = &envtest.Etcd{Path: filepath.Join(guarded, "etcd")}
	server := c.Env.ControlPlane.GetAPIServer()
	server.Path = filepath.Join(guarded, "kube-apiserver")
	// With its own port and certificates, the server is the same one to clients after a restart.
	server.Address, server.Port, server.CertDir = loopback, strconv.Itoa(port), c.dir
	// Without this, open watches hold up a stopping server for a minute.
	server.Configure().Set("shutdown-send-retry-after", "true")
	if c.Config, err = c.Env.Start(); err != nil {
		return err
	}

	if c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	c.KubeconfigPath = filepath.Join(c.dir, "kubeconfig")
	return os.WriteFile(c.KubeconfigPath, c.Env.KubeConfig, 0o600)
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		gatewayv1.Install, gatewayv1beta1.Install,
		kongv1.AddToScheme, kongv1beta1.AddToScheme, kongv1alpha1.AddToScheme,
	)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, fmt.Errorf("register kinds: %w", err)
	}
	return scheme, nil
}

// StopAPIServer stops the API server, if it is running, and leaves etcd up.
func (c *Cluster) StopAPIServer(t testing.TB) {
	t.Helper()
	require.NoError(t, c.Env.ControlPlane.APIServer.Stop(), "stop the API server")
}

// RestartAPIServer starts a running or stopped API server anew, with the same address, credentials and data.
func (c *Cluster) RestartAPIServer(t testing.TB) {
	t.Helper()
	c.StopAPIServer(t)
	require.NoError(t, c.Env.ControlPlane.APIServer.Start(), "start the API server")
	require.Eventually(t, func() bool {
		return c.Client.List(t.Context(), &apiextensionsv1.CustomResourceDefinitionList{}, client.Limit(1)) == nil
	}, patience, 50*time.Millisecond, "the restarted API server does not answer")
}
