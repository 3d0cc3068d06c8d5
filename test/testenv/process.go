package testenv

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience is how long a server may take to start or stop on a busy machine.
const patience = 2 * time.Minute

// watchdog runs its arguments, and sends the signal $0 to their whole process group once standard
// input closes. That also happens when the test process panics or is killed, and no cleanup runs.
const watchdog = `exec 3<&0; (read -r _ <&3; kill -s "$0" 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-`

func underWatchdog(server *exec.Cmd, stopSignal string) *exec.Cmd {
	cmd := exec.Command("sh", append([]string{"-c", watchdog, stopSignal}, server.Args...)...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = server.Env, server.Dir, server.Stdout, server.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if server.SysProcAttr != nil {
		cmd.SysProcAttr.Credential = server.SysProcAttr.Credential
	}
	return cmd
}

// RunServer runs a server until it exits. It gets SIGTERM, with its descendants, when ctx or the test process ends.
func RunServer(ctx context.Context, server *exec.Cmd) error {
	cmd := underWatchdog(server, "TERM")
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = lifeline.Close() })()
	return cmd.Run()
}

// process is a server that cannot outlive the test process.
type process struct {
	name     string
	lifeline io.Closer
	exited   chan struct{}
	output   bytes.Buffer
}

// startProcess runs server in the background until stop sends it stopSignal, such as "TERM".
func startProcess(t testing.TB, server *exec.Cmd, stopSignal string) *process {
	t.Helper()
	p := &process{name: server.Path, exited: make(chan struct{})}
	cmd := underWatchdog(server, stopSignal)
	cmd.Stdout, cmd.Stderr = &p.output, &p.output

	var err error
	p.lifeline, err = cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start(), "start %s", p.name)
	go func() {
		// Wait returns once every descendant has let go of the output, so their ports are free too.
		_ = cmd.Wait()
		close(p.exited)
	}()
	return p
}

// await waits until ready returns no error.
func (p *process) await(t testing.TB, ready func() error) {
	t.Helper()
	deadline := time.After(patience)
	for err := ready(); err != nil; err = ready() {
		select {
		case <-p.exited:
			t.Fatalf("%s exited while starting:\n%s", p.name, &p.output)
		case <-deadline:
			t.Fatalf("%s is not ready after %s: %v", p.name, patience, err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// stop ends the server and waits for it. It does nothing more when called again.
func (p *process) stop(t testing.TB) {
	t.Helper()
	_ = p.lifeline.Close()
	select {
	case <-p.exited:
	case <-time.After(patience):
		t.Errorf("%s is still running %s after it was told to stop", p.name, patience)
	}
}

// run runs a command to its end.
func run(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s:\n%s", cmd, output)
}

// serverDir returns a temporary folder that, unlike t.TempDir, other users can reach and whose
// path is short enough for Unix sockets.
func serverDir(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", name)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}
