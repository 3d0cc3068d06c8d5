package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kongrant/kongrant/test/fleet"
)

// TestWholeProcess times kongrant translate beside apimachinery's decoder, which only reads the file.
func TestWholeProcess(t *testing.T) {
	if *ours == "" {
		t.Skip("run with make bench-command")
	}
	const runs = 5
	small := func(args ...string) float64 {
		return median(lo.Times(10*runs, func(int) float64 {
			start := time.Now()
			require.NoError(t, exec.CommandContext(t.Context(), *ours, args...).Run()) //nolint:gosec // The person who runs the benchmark names it.
			return time.Since(start).Seconds() * 1000
		}))
	}
	fmt.Printf("version: %.1f ms; translating examples/cross-namespace: %.1f ms\n", small("version"), small("translate", "-f", "../../examples/cross-namespace"))

	fmt.Printf("%-16s %9s %9s %14s %6s\n", "workload", "seconds", "peak MiB", "apimachinery", "share")
	for _, f := range fleet.Pairs() {
		var text bytes.Buffer
		require.NoError(t, f.WriteYAML(&text))
		path := filepath.Join(t.TempDir(), "fleet.yaml")
		require.NoError(t, os.WriteFile(path, text.Bytes(), 0o600))
		var seconds, peaks, reads [runs]float64
		for i := range runs {
			reads[i] = readSeconds(t, text.Bytes())
			runtime.GC() // Or it would run beside the command.
			seconds[i], peaks[i] = translateFile(t, path)
		}
		own, read := median(seconds[:]), median(reads[:])
		fmt.Printf("%-16s %9.3f %9.0f %14.3f %6.2f\n", f, own, median(peaks[:]), read, own/read)
	}
}

func translateFile(t *testing.T, path string) (seconds, peakMiB float64) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), *ours, "translate", "-f", path) //nolint:gosec // As above.
	output := lo.Must(cmd.StdoutPipe())
	start := time.Now()
	require.NoError(t, cmd.Start())
	// All is rendered before the first byte is written, and the full pipe keeps the process alive.
	lo.Must(output.Read(make([]byte, 1)))
	peakMiB = (&process{proc: lo.Must(procfs.NewProc(cmd.Process.Pid))}).peakMiB(t)
	lo.Must(io.Copy(io.Discard, output))
	require.NoError(t, cmd.Wait())
	return time.Since(start).Seconds(), peakMiB
}

func readSeconds(t *testing.T, text []byte) float64 {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	start := time.Now()
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096); ; {
		err := decoder.Decode(&unstructured.Unstructured{})
		if errors.Is(err, io.EOF) {
			return time.Since(start).Seconds()
		}
		require.NoError(t, err)
	}
}
