package swap

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/kongrant/kongrant/internal/analysis/diff"
	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/test/testenv"
)

// podIP is the address that test/conformance/isolate gives the network namespace. EndpointSlices cannot have loopback.
const podIP = "192.0.2.1"

// release is what one of Kong's Helm charts installs: a Kong, and the account and environment of its controller.
type release struct {
	chart, flavor, adminURL string
	database                bool
	cluster                 *testenv.Cluster
	env                     map[string]string
	controller              *process
	// flags are for kongrant's controller and for its diff.
	flags []string
}

const adminEndpoints = `{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4,
  metadata: {namespace: kong, name: admin, labels: {kubernetes.io/service-name: admin},
    ownerReferences: [{apiVersion: v1, kind: Service, name: admin, uid: admin}]}, ports: [{name: kong-admin-tls, port: 8444}],
  endpoints: [{addresses: [` + podIP + `], conditions: {ready: true}, targetRef: {kind: Pod, namespace: kong, name: gateway}}]}`

// install has the ports and variables of kong 3.4.1 and ingress 0.24.0.
func install(t *testing.T, cluster *testenv.Cluster, chart, flavor string, database bool) *release {
	certPEM, keyPEM := lo.Must2(cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil))
	r := &release{chart: chart, flavor: flavor, database: database, cluster: cluster, adminURL: "https://127.0.0.1:8444", env: map[string]string{
		"POD_NAMESPACE":                         "kong",
		"CONTROLLER_ELECTION_ID":                "kong-ingress-controller-leader-kong",
		"CONTROLLER_INGRESS_CLASS":              "kong",
		"CONTROLLER_KONG_ADMIN_TLS_SKIP_VERIFY": "true",
		"CONTROLLER_PUBLISH_SERVICE":            "kong/proxy",
		// The charts set none of these. A pod finds its key pair, account and namespace at paths to which a test cannot write.
		"CONTROLLER_ELECTION_NAMESPACE":     "kong",
		"CONTROLLER_ADMISSION_WEBHOOK_CERT": string(certPEM),
		"CONTROLLER_ADMISSION_WEBHOOK_KEY":  string(keyPEM),
		"CONTROLLER_KUBECONFIG":             cluster.KubeconfigFor(t, "kong", "kong"),
		"CONTROLLER_ANONYMOUS_REPORTS":      "false",
	}}
	options := testenv.KongOptions{RouterFlavor: flavor, Env: map[string]string{
		"KONG_NGINX_WORKER_PROCESSES": "2",
		"KONG_PROXY_LISTEN":           "127.0.0.1:8000, 127.0.0.1:8443 http2 ssl",
		"KONG_PORT_MAPS":              "80:8000, 443:8443",
		"KONG_ADMIN_LISTEN":           "127.0.0.1:8444 http2 ssl",
	}}
	if chart == "kong" {
		options.Env["KONG_KIC"], r.env["CONTROLLER_KONG_ADMIN_URL"] = "on", "https://localhost:8444"
	} else {
		options.Env["KONG_ADMIN_LISTEN"] += ", " + podIP + ":8444 http2 ssl"
		r.env["CONTROLLER_KONG_ADMIN_SVC"] = "kong/admin"
		cluster.Apply(t, adminEndpoints)
	}
	if database {
		options.Postgres = testenv.StartPostgres(t)
	}
	testenv.StartKong(t, options)
	cluster.Delete(t, "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: kong, name: kong-ingress-controller-leader-kong}}")
	return r
}

// replaceController ends a sidecar before the next starts. The controller of the ingress chart has a Deployment,
// whose old pod ends once the new one is ready.
func (r *release) replaceController(t *testing.T, command ...string) {
	old := r.controller
	if old != nil && r.chart == "kong" {
		old.stop()
	}
	probes, env := testenv.FreeAddr(t), maps.Clone(r.env)
	_, port, _ := net.SplitHostPort(probes)
	env["POD_NAME"] = filepath.Base(command[0]) + "-" + port
	env["CONTROLLER_HEALTH_PROBE_BIND_ADDRESS"], env["CONTROLLER_METRICS_BIND_ADDRESS"] = probes, testenv.FreeAddr(t)
	env["CONTROLLER_ADMISSION_WEBHOOK_LISTEN"] = testenv.FreeAddr(t)
	r.cluster.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {namespace: kong, name: %s}, spec: {containers: [{name: c, image: i}]}}",
		env["POD_NAME"]))
	r.controller = startProcess(t, command, env)
	for deadline := time.Now().Add(patience); !isReady(probes); time.Sleep(time.Second) {
		r.controller.requireRunning(t)
		require.True(t, time.Now().Before(deadline), "%s is not ready", command[0])
	}
	if old != nil {
		old.stop()
	}
}

func isReady(address string) bool {
	response, err := http.Get("http://" + address + "/readyz")
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

func (r *release) routes(t *testing.T) []*kongstate.Route {
	t.Helper()
	client, err := adminapi.New(r.adminURL, adminapi.Options{TLSSkipVerify: true})
	require.NoError(t, err)
	defer client.Close()
	_, err = client.Inspect(t.Context())
	require.NoError(t, err)
	running, err := client.ReadRunning(t.Context())
	require.NoError(t, err)
	return running.Routes
}

// stagedRoutes names the temporary routes of a change that kongrant has not finished.
func (r *release) stagedRoutes(t *testing.T) []string {
	t.Helper()
	return lo.FilterMap(r.routes(t), func(route *kongstate.Route, _ int) (string, bool) {
		return *route.Name, slices.Contains(lo.FromSlicePtr(route.Tags), kongstate.InternalTag)
	})
}

// diff runs the first step of docs/migration.md.
func (r *release) diff(t *testing.T) (changes []*diff.Change, text string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), *ours, "diff", "--kong-admin-url", r.adminURL, "--kong-admin-tls-skip-verify",
		"--kubeconfig", r.cluster.KubeconfigPath, "--fail-on=never", "-o", "json")
	cmd.Args = append(cmd.Args, r.flags...)
	var stderr, page bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	var answer report.Diff
	require.NoError(t, json.Unmarshal(output, &answer))
	require.NoError(t, answer.Text(&page, report.StyleFor(&page), 0))
	return answer.Changes, page.String()
}

type process struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

func startProcess(t *testing.T, command []string, env map[string]string) *process {
	log, err := os.Create(filepath.Join(t.ArtifactDir(), strconv.FormatInt(time.Now().Unix(), 10)+"-"+env["POD_NAME"]+".log"))
	require.NoError(t, err)
	p := &process{exec.Command(command[0], command[1:]...), make(chan struct{})}
	p.cmd.Env = lo.MapToSlice(env, func(name, value string) string { return name + "=" + value })
	p.cmd.Stdout, p.cmd.Stderr = log, log
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // Only an exit before stop is a fault, and requireRunning finds that.
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.stop()
		require.NoError(t, log.Close())
		if t.Failed() {
			errors := regexp.MustCompile(`(?m)(\terror\t|^Error|^#\d|level=ERROR).*$`).FindAllString(string(lo.Must(os.ReadFile(log.Name()))), -1)
			t.Logf("errors in the log of %s, which TESTFLAGS=-artifacts keeps:\n%s", env["POD_NAME"], strings.Join(lo.Slice(lo.Uniq(errors), 0, 20), "\n"))
		}
	})
	return p
}

// stop does as a kubelet does.
func (p *process) stop() {
	const gracePeriod = 30 * time.Second
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
	defer time.AfterFunc(gracePeriod, func() { _ = p.cmd.Process.Kill() }).Stop()
	<-p.ended
}

func (p *process) requireRunning(t *testing.T) {
	t.Helper()
	select {
	case <-p.ended:
		require.FailNow(t, p.cmd.Path+" has exited")
	default:
	}
}
