// Package integration tests the controller against a real API server. Its helpers also serve the
// tests of other packages.
package integration

import (
	"context"
	"fmt"
	"io"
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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/cli"
	"github.com/kongrant/kongrant/test/testenv"
)

// Patience is how long something may take to converge on a busy machine.
const Patience = time.Minute

var failedProbe = regexp.MustCompile(`.*healthz check failed.*\n`)

const asCommand = "KONGRANT_TEST_AS_COMMAND"

// A test binary that imports this package can stand in for the kongrant command, so that a
// controller is a process of its own with nothing to build.
func init() {
	if os.Getenv(asCommand) == "" {
		return
	}
	go func() {
		// The input closes when the test process dies.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	// In a goroutine of its own, the command is not locked to the thread that runs init.
	go func() { os.Exit(cli.Run(context.Background(), os.Args[1:], nil, os.Stdout, os.Stderr)) }()
	select {}
}

// Controller is a running `kongrant controller`.
type Controller struct {
	ProbeURL, MetricsURL string

	cmd     *exec.Cmd
	exited  chan struct{}
	logFile string
}

// StartController runs a controller until the test ends. Each setting is a flag, such as
// "--kong-admin-url=" + url, or a variable, such as "POD_NAMESPACE=kong". It acts as the cluster's
// administrator unless a setting gives another --kubeconfig.
func StartController(t testing.TB, cluster *testenv.Cluster, settings ...string) *Controller {
	t.Helper()
	probes, metrics := testenv.FreeAddr(t), testenv.FreeAddr(t)
	c := &Controller{
		ProbeURL: "http://" + probes, MetricsURL: "http://" + metrics + "/metrics",
		exited: make(chan struct{}), logFile: filepath.Join(t.TempDir(), "log"),
	}
	self, err := os.Executable()
	require.NoError(t, err)
	c.cmd = exec.Command(self, "controller", "--kubeconfig="+cluster.KubeconfigPath, "--health-probe-bind-address="+probes, "--metrics-bind-address="+metrics)
	c.cmd.Env = []string{asCommand + "=1"}
	for _, setting := range settings {
		if strings.HasPrefix(setting, "-") {
			c.cmd.Args = append(c.cmd.Args, setting)
		} else {
			c.cmd.Env = append(c.cmd.Env, setting)
		}
	}
	log, err := os.Create(c.logFile)
	require.NoError(t, err)
	defer log.Close()
	c.cmd.Stdout, c.cmd.Stderr = log, log
	_, err = c.cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, c.cmd.Start())
	go func() {
		_ = c.cmd.Wait()
		close(c.exited)
	}()
	t.Cleanup(func() {
		c.Kill()
		// A race in the controller's process does not fail this one by itself.
		if _, report, raced := strings.Cut(c.Log(t), "WARNING: DATA RACE"); raced {
			t.Errorf("the controller has a data race:%s", report[:min(len(report), 8192)])
		}
		if t.Failed() {
			log := failedProbe.ReplaceAllString(c.Log(t), "")
			t.Logf("the end of the controller's log:\n%s", log[max(0, len(log)-8192):])
		}
	})
	return c
}

// Kill ends the controller at once, as a crash would.
func (c *Controller) Kill() {
	_ = c.cmd.Process.Kill()
	<-c.exited
}

// Stop sends SIGTERM and requires a clean exit.
func (c *Controller) Stop(t testing.TB) {
	t.Helper()
	require.NoError(t, c.cmd.Process.Signal(syscall.SIGTERM))
	require.Zero(t, c.AwaitExit(t), "exit status")
}

// AwaitExit returns the exit status of a controller that ends by itself.
func (c *Controller) AwaitExit(t testing.TB) int {
	t.Helper()
	select {
	case <-c.exited:
	case <-time.After(Patience):
		t.Fatal("the controller does not stop")
	}
	return c.cmd.ProcessState.ExitCode()
}

// Log returns all that the controller has printed.
func (c *Controller) Log(t testing.TB) string {
	t.Helper()
	log, err := os.ReadFile(c.logFile)
	require.NoError(t, err)
	return string(log)
}

// Ready reports whether /readyz passes.
func (c *Controller) Ready() bool {
	status, _, _ := Get(c.ProbeURL + "/readyz")
	return status == http.StatusOK
}

// AwaitReady waits until /readyz passes: every kind is listed and, if this replica pushes, a
// gateway has accepted a configuration.
func (c *Controller) AwaitReady(t testing.TB) *Controller {
	t.Helper()
	for deadline := time.After(Patience); !c.Ready(); {
		select {
		case <-c.exited:
			t.Fatal("the controller has exited")
		case <-deadline:
			t.Fatal("the controller is not ready")
		case <-time.After(10 * time.Millisecond):
		}
	}
	return c
}

// Metric returns the value of a series, written as in /metrics. Only a histogram's count may be absent, as 0.
func (c *Controller) Metric(t require.TestingT, series string) float64 {
	_, page, err := Get(c.MetricsURL)
	require.NoError(t, err)
	for line := range strings.Lines(page) {
		if text, found := strings.CutPrefix(line, series+" "); found {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			require.NoError(t, err)
			return value
		}
	}
	require.Contains(t, series, "_count", "there is no such metric")
	return 0
}

// Eventually repeats a check until it passes, for at most Patience.
func Eventually(t testing.TB, check func(t *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, Patience, 20*time.Millisecond)
}

// Get sends a request, with headers given as name, value, name, value.
func Get(url string, headers ...string) (status int, body string, err error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return 0, "", err
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := (&http.Client{Timeout: Patience}).Do(request)
	if err != nil {
		return 0, "", fmt.Errorf("get: %w", err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}
