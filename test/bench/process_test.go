package bench

import (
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
	cluster.Apply(t, fmt.Sprintf(proxyService, proxyPort(t, adminURL)))
	log, err := os.Create(filepath.Join(t.ArtifactDir(), "controller.log"))
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...) //nolint:gosec // The person who runs the benchmark names it.
	cmd.Args = append(cmd.Args,
		"--kubeconfig="+cluster.KubeconfigPath, "--kong-admin-url="+adminURL, "--anonymous-reports=false",
		"--publish-service=kong/proxy", "--publish-status-address=192.0.2.1",
		"--health-probe-bind-address="+testenv.FreeAddr(t), "--metrics-bind-address="+testenv.FreeAddr(t))
	cmd.Stdout, cmd.Stderr = log, log
	p := &process{started: time.Now()}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The test's context has killed it.
		require.NoError(t, log.Close())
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

// cores returns how much of one core the process uses over the next period.
func (p *process) cores(t *testing.T, period time.Duration) float64 {
	t.Helper()
	used := func() (nanoseconds uint64) {
		threads, err := procfs.AllThreads(p.proc.PID)
		require.NoError(t, err)
		for _, thread := range threads {
			stat, err := thread.Schedstat()
			require.NoError(t, err)
			nanoseconds += stat.RunningNanoseconds
		}
		return nanoseconds
	}
	before := used()
	time.Sleep(period)
	return float64(used()-before) / float64(period)
}

func (p *process) peakMiB(t *testing.T) float64 {
	t.Helper()
	status, err := p.proc.NewStatus()
	require.NoError(t, err)
	return float64(status.VmHWM) / (1 << 20)
}
