package bench

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kongrant/kongrant/test/testenv"
)

// process is a running controller: any binary that takes Kong Ingress Controller's flags.
type process struct {
	started time.Time
	proc    procfs.Proc
}

const proxyService = `{apiVersion: v1, kind: Service, metadata: {name: proxy, namespace: kong}, spec: {ports: [{name: proxy, port: 80, targetPort: %d}]}}`

// proxyPort returns the gateway's HTTP port. Kong Ingress Controller attaches routes only to a
// listener whose port the published Service sends there.
func proxyPort(t *testing.T, adminURL string) int {
	t.Helper()
	response, err := http.Get(adminURL) //nolint:gosec // It is the benchmark's own.
	require.NoError(t, err)
	defer response.Body.Close()
	var node struct {
		Configuration struct {
			Listeners []struct {
				Port int `json:"port"`
			} `json:"proxy_listeners"`
		} `json:"configuration"`
	}
	require.NoError(t, json.UnmarshalRead(response.Body, &node))
	require.NotEmpty(t, node.Configuration.Listeners)
	return node.Configuration.Listeners[0].Port
}

func startController(t *testing.T, command []string, cluster *testenv.Cluster, adminURL string) *process {
	t.Helper()
	if adminURL != "" {
		cluster.Apply(t, fmt.Sprintf(proxyService, proxyPort(t, adminURL)))
	}
	log, err := os.Create(filepath.Join(t.ArtifactDir(), "controller.log"))
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...) //nolint:gosec // The person who runs the benchmark names it.
	cmd.Args = append(cmd.Args,
		"--kubeconfig="+cluster.KubeconfigPath, "--kong-admin-url="+adminURL, "--anonymous-reports=false",
		"--election-namespace=kong", "--proxy-timeout-seconds=600", "--publish-service=kong/proxy", "--publish-status-address=192.0.2.1",
		"--health-probe-bind-address="+testenv.FreeAddr(t), "--metrics-bind-address="+testenv.FreeAddr(t))
	cmd.Stdout, cmd.Stderr = log, log
	p := &process{started: time.Now()}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The test's context has killed it.
		require.NoError(t, log.Close())
		// The next controller would wait for the Lease to run out.
		require.NoError(t, cluster.Client.DeleteAllOf(context.Background(), &coordinationv1.Lease{}, client.InNamespace("kong")))
		if t.Failed() {
			text, err := os.ReadFile(log.Name())
			require.NoError(t, err)
			t.Logf("the end of the controller's log, which TESTFLAGS=-artifacts keeps:\n%s", text[max(0, len(text)-4096):])
		}
	})
	p.proc, err = procfs.NewProc(cmd.Process.Pid)
	require.NoError(t, err)
	return p
}

// requireRunning ends the test if the controller has exited, which leaves it a zombie until cleanup.
func (p *process) requireRunning(t *testing.T) {
	t.Helper()
	stat, err := p.proc.Stat()
	require.NoError(t, err)
	require.NotEqual(t, "Z", stat.State, "the controller has exited")
}

// cpu returns the processor time that some processes have used.
func cpu(t *testing.T, pids ...int) (used time.Duration) {
	t.Helper()
	for _, pid := range pids {
		threads, err := procfs.AllThreads(pid)
		require.NoError(t, err)
		for _, thread := range threads {
			stat, err := thread.Schedstat()
			require.NoError(t, err)
			used += time.Duration(stat.RunningNanoseconds) //nolint:gosec // It is far below 290 years.
		}
	}
	return used
}

// cores returns how much of one core some processes use over the next period.
func cores(t *testing.T, period time.Duration, pids ...int) float64 {
	t.Helper()
	start, before := time.Now(), cpu(t, pids...)
	time.Sleep(period)
	return float64(cpu(t, pids...)-before) / float64(time.Since(start))
}

func (p *process) peakMiB(t *testing.T) float64 {
	t.Helper()
	status, err := p.proc.NewStatus()
	require.NoError(t, err)
	return float64(status.VmHWM) / (1 << 20)
}
