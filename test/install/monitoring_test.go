package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestAlerts(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		t.Skip("promtool is not installed (run make promtool, or put it on the PATH)")
	}
	folder := t.TempDir()
	rules := lo.Must(yaml.Marshal(render(t, "monitoring").named("PrometheusRule", "kongrant").Object["spec"]))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "rules.yaml"), rules, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "test.yaml"), lo.Must(os.ReadFile("testdata/alerts_test.yaml")), 0o600))
	output, err := exec.CommandContext(t.Context(), promtool, "test", "rules", filepath.Join(folder, "test.yaml")).CombinedOutput()
	assert.NoError(t, err, "%s", output)
}

func TestMonitoringUsesDocumentedMetrics(t *testing.T) {
	manual := string(lo.Must(os.ReadFile("../../docs/controller.md")))
	used := regexp.MustCompile(`\b(kongrant_\w+?)(_bucket|_count)?\b`).FindAllStringSubmatch(render(t, "monitoring").String(), -1)
	require.NotEmpty(t, used)
	for _, metric := range used {
		assert.Contains(t, manual, "`"+metric[1]+"`")
	}
}
