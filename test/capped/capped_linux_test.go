package capped

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/kongrant/kongrant/internal/cli" // So that a change to the command ends a cached pass.
	"github.com/kongrant/kongrant/internal/limits"
)

// capKiB bounds the data segment. A bound on address space would count what Go only reserves.
const capKiB = 512 << 10

const (
	configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"
	plugin    = "apiVersion: configuration.konghq.com/v1\nkind: KongPlugin\nmetadata: {name: p}\nplugin: own\n"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("a: b\n", 1000)), nil }

// bomb has anchors that each use the one before eight times, in the given form.
func bomb(form string) string {
	text := "a0: &a0 {x: 1}\n"
	for i := range 20 {
		text += fmt.Sprintf("a%d: &a%[1]d "+form+"\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 8))
	}
	return text
}

func nested(open, end string, depth int) string {
	return strings.Repeat(open, depth) + "1" + strings.Repeat(end, depth)
}

func secret(value string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: %q}}\n", value)
}

func configFrom(value string) string {
	return plugin + "configFrom: {secretKeyRef: {name: s, key: k}}\n" + secret(value)
}

func patches(count int, path, value string) string {
	text := plugin + "configPatches:\n"
	for i := range count {
		text += fmt.Sprintf("- {path: /a%d%s, valueFrom: {secretKeyRef: {name: s, key: k}}}\n", i, path)
	}
	return text + secret(value)
}

// manyRoutes is an Ingress with a route for each of 5,000 hosts.
func manyRoutes(annotation, value string) string {
	var rules strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&rules, "{host: h%d.test, http: {paths: [{backend: {service: {name: s, port: {number: 80}}}}]}},", i)
	}
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i, annotations: {konghq.com/%s: %s}}, spec: {ingressClassName: kong, rules: [%s]}}
`, annotation, value, &rules)
}

func TestUnderAMemoryCap(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "kongrant")
	output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../../cmd/kongrant").CombinedOutput()
	require.NoError(t, err, "%s", output)
	run := func(t *testing.T, input io.Reader, wantCode int, want string) {
		var messages strings.Builder
		cmd := exec.Command("sh", "-c", fmt.Sprintf(`ulimit -d %d && exec "$0" translate -f -`, capKiB), binary)
		// Thread stacks count too, and there are more with each core.
		cmd.Env, cmd.Stdin, cmd.Stderr = append(cmd.Environ(), "GOMAXPROCS=2"), input, &messages
		_ = cmd.Run() // The code tells.
		start := messages.String()[:min(messages.Len(), 1000)]
		assert.Equal(t, wantCode, cmd.ProcessState.ExitCode(), start)
		assert.Contains(t, start, want)
	}

	t.Run("endless input", func(t *testing.T) { run(t, endless{}, 2, "over the limit of 256 MiB") })
	wideItem := `{"apiVersion": "a/v1", "kind": "Other", "values": [` + strings.Repeat("1,", 1000) + "1]}"
	long := strings.Repeat("x", 200_000)
	wideAlias := "a: &a " + strings.Repeat("x", 400_000) + "\nb: [" + strings.Repeat("*a,1,", 50_000) + "]\n"
	for name, c := range map[string]struct {
		text string
		code int
		want string
	}{
		"huge scalar":          {configMap + "a: " + strings.Repeat("x", limits.DocumentBytes), 2, "over the limit of 32 MiB"},
		"many values":          {configMap + "a: {" + strings.Repeat("a,", 4*limits.DocumentValues) + "}", 2, "over the limit of 1000000 values"},
		"many values and tabs": {configMap + "a:\n" + strings.Repeat("-\ta\n", 4*limits.DocumentValues), 2, "over the limit of 1000000 values"},
		"deep flow":            {configMap + "a: " + nested("[", "]", 400_000), 2, "depth"},
		"deep block":           {configMap + "a:\n" + nested("- ", "", 400_000), 2, "depth"},
		"deep JSON":            {nested(`{"a":`, "}", 400_000), 2, "depth"},
		"deep config":          {plugin + "config: " + nested("{a: ", "}", 5000), 2, "deeper than the limit"},
		"alias bomb":           {configMap + bomb("[%s]"), 2, "aliases expand"},
		"merge bomb":           {configMap + bomb("{<<: [%s]}"), 2, "aliases expand"},
		"wide alias":           {configMap + wideAlias, 2, "aliases expand"},

		"alias bomb in a Secret": {configFrom(bomb("[%s]")), 1, "aliases expand"},
		"wide alias in a Secret": {configFrom(wideAlias), 1, "aliases expand"},
		"deep Secret":            {configFrom(nested("{a: ", "}", 9000)), 1, "deeper than the limit"},
		"deep patch":             {patches(1, "", nested("[", "]", 9000)), 1, "deeper than the limit"},
		"large patches":          {patches(5000, "", strings.Repeat("x", 500_000)), 1, "over the limit of 1 MiB"},
		"sparse patches":         {patches(500, strings.Repeat("/999", 30), "1"), 1, "add up to more than the limit"},

		"repeated config": {plugin + "config: {a: " + long + "}\n" + manyRoutes("plugins", "p"), 1, "more than 128 MiB of config"},
		"repeated header": {manyRoutes("headers.a", long), 1, "more than 16 MiB of annotations"},
		"repeated tags":   {manyRoutes("tags", long), 1, "the limit is 4096"},

		"config at the depth limit": {plugin + "config: " + nested("{a: ", "}", limits.Depth-2), 0, ""},
		"empty documents":           {strings.Repeat("---\n", 500_000) + configMap, 0, ""},
		"large YAML List":           {"apiVersion: v1\nkind: List\nitems:\n" + strings.Repeat("- "+wideItem+"\n", 1100), 0, ""},
		"large JSON List":           {`{"apiVersion": "v1", "kind": "List", "items": [` + strings.Repeat(wideItem+",", 4000) + wideItem + "]}", 0, ""},
		"large JSON stream":         {strings.Repeat(wideItem+"\n", 4000), 0, ""},
	} {
		t.Run(name, func(t *testing.T) { run(t, strings.NewReader(c.text), c.code, c.want) })
	}
}
