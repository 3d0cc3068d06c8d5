package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/testenv"
)

// process is a running controller: any binary that takes Kong Ingress Controller's flags.
type process struct {
	started time.Time
	proc    procfs.Proc
}

func startController(t *testing.T, command []string, cluster *testenv.Cluster, adminURL string) *process {
	t.Helper()
	cluster.Apply(t, `{apiVersion: v1, kind: Service, metadata: {name: proxy, namespace: kong}, spec: {ports: [{name: proxy, port: 80, targetPort: 8000}]}}`)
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
	require.NotEqual(t, "Z", stat.State, "the controller has exited; go test -artifacts keeps its log")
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
