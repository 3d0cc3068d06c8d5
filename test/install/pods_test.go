package install

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kongrant/kongrant/internal/cli"
	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

const namespace = "kongrant"

// container is what a kubelet would give a workload's one container.
type container struct {
	account string
	args    []string
	env     map[string]string
}

// prepare fills in a workload's variables, and writes its Secrets to a folder that stands for "/".
func prepare(t *testing.T, cluster *testenv.Cluster, workload *unstructured.Unstructured) container {
	pod := typed[struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}](workload).Spec.Template.Spec
	spec, root := pod.Containers[0], t.TempDir()
	for _, mount := range spec.VolumeMounts {
		volume := lo.Must(lo.Find(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }))
		if volume.Secret == nil {
			continue
		}
		var secret corev1.Secret
		require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: volume.Secret.SecretName}, &secret))
		require.NoError(t, os.Mkdir(filepath.Join(root, mount.MountPath), 0o755))
		for _, item := range volume.Secret.Items {
			require.Contains(t, secret.Data, item.Key)
			require.NoError(t, os.WriteFile(filepath.Join(root, mount.MountPath, item.Path), secret.Data[item.Key], 0o644))
		}
	}
	expand := strings.NewReplacer("$(POD_NAMESPACE)", namespace).Replace
	c := container{account: pod.ServiceAccountName, env: map[string]string{}}
	for _, arg := range append(spec.Command, spec.Args...) {
		c.args = append(c.args, expand(arg))
	}
	for _, variable := range spec.Env {
		value := expand(variable.Value)
		if variable.ValueFrom != nil {
			value = map[string]string{"metadata.name": "pod", "metadata.namespace": namespace}[variable.ValueFrom.FieldRef.FieldPath]
		} else if strings.HasPrefix(value, "/") {
			value = filepath.Join(root, value)
		}
		c.env[variable.Name] = value
	}
	return c
}

func runJob(t *testing.T, cluster *testenv.Cluster, job *unstructured.Unstructured) {
	c := prepare(t, cluster, job)
	require.Equal(t, "/kongrant", c.args[0])
	args := append(c.args[1:], "--kubeconfig="+cluster.KubeconfigFor(t, namespace, c.account)) //nolint:gocritic // A new command line.
	var output bytes.Buffer
	require.Zero(t, cli.Run(t.Context(), args, nil, &output, &output), output.String())
}

func (c container) startController(t *testing.T, cluster *testenv.Cluster, namespace string) *integration.Controller {
	settings := lo.MapToSlice(c.env, func(name, value string) string { return name + "=" + value })
	return integration.StartController(t, cluster, append(settings, "--kubeconfig="+cluster.KubeconfigFor(t, namespace, c.account))...).AwaitReady(t)
}

// startKong returns the Admin API's address. A real Kong has the pod's settings apart from its
// addresses and logs; a stand-in has the pod's certificates.
func (c container) startKong(t *testing.T, realKong bool) string {
	if !realKong {
		server := httptest.NewUnstartedServer(kongfake.Start(t, kongfake.Options{MaxBodySize: 256 << 20}).Config.Handler)
		server.TLS = &tls.Config{
			Certificates: []tls.Certificate{lo.Must(tls.LoadX509KeyPair(c.env["KONG_ADMIN_SSL_CERT"], c.env["KONG_ADMIN_SSL_CERT_KEY"]))},
			ClientCAs:    trusting(c.env["KONG_NGINX_ADMIN_SSL_CLIENT_CERTIFICATE"]), ClientAuth: tls.RequireAndVerifyClientCert,
		}
		server.StartTLS()
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	address := testenv.FreeAddr(t)
	env := lo.OmitBy(c.env, func(name, _ string) bool {
		return strings.HasSuffix(name, "_LISTEN") || strings.HasSuffix(name, "_LOG") || name == "KONG_PREFIX"
	})
	env["KONG_ADMIN_LISTEN"] = address + " ssl"
	testenv.StartKong(t, testenv.KongOptions{Env: env})
	return address
}

func trusting(file string) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(lo.Must(os.ReadFile(file)))
	return pool
}

// adminAPI calls a Kong.
type adminAPI struct {
	address string
	tls     *tls.Config
}

func (a adminAPI) call(method, path string, body []byte) (status int, reply string, err error) {
	request := lo.Must(http.NewRequest(method, "https://"+a.address+path, bytes.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: a.tls, DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}

func portOf(address string) int64 {
	_, port := lo.Must2(net.SplitHostPort(address))
	return lo.Must(strconv.ParseInt(port, 10, 64))
}

// adminEndpoints is the EndpointSlice of a Kong that is not ready yet. The API server takes a
// loopback address only as a domain name.
func adminEndpoints(namespace, service, portName, address string) string {
	return fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: FQDN,
  metadata: {namespace: %s, name: kong, labels: {kubernetes.io/service-name: %s}},
  ports: [{name: %s, port: %d}], endpoints: [{addresses: [127.0.0.1], conditions: {ready: false}}]}`, namespace, service, portName, portOf(address))
}

// withWebhookAt makes the webhook's Service lead to a loopback port. The API server still checks
// the certificate against the Service's name.
func (m manifests) withWebhookAt(address string) manifests {
	m.named("Service", "kongrant-webhook").Object["spec"] = map[string]any{"type": "ExternalName", "externalName": "localhost"}
	configuration := m.named("ValidatingWebhookConfiguration", "kongrant").Object
	webhook := configuration["webhooks"].([]any)[0].(map[string]any)
	lo.Must0(unstructured.SetNestedField(webhook, portOf(address), "clientConfig", "service", "port"))
	return m
}
