package bench

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/cli"
	"github.com/kongrant/kongrant/test/fleet"
)

// BenchmarkCommands runs the commands that answer questions beside translate, from files. In DENIED
// no consumer has its grant, so each tenant's rate limit is narrowed on the way to GRANTED.
func BenchmarkCommands(b *testing.B) {
	var manifests strings.Builder
	require.NoError(b, fleet.Fleet{Shape: fleet.Shared, Tenants: 1000, Seed: 1}.WriteYAML(&manifests))
	save := func(documents []string) string {
		path := filepath.Join(b.TempDir(), "fleet.yaml")
		require.NoError(b, os.WriteFile(path, []byte(strings.Join(documents, "\n---\n")), 0o600))
		return path
	}
	documents := strings.Split(manifests.String(), "\n---\n")
	files := strings.NewReplacer("GRANTED", save(documents), "DENIED", save(slices.DeleteFunc(documents, func(document string) bool {
		return strings.Contains(document, "ReferenceGrant") && strings.Contains(document, "KongConsumer")
	})))
	for _, command := range []lo.Entry[string, string]{
		{Key: "translate", Value: "translate -f GRANTED"},
		{Key: "explain-url", Value: "explain https://team-5.test/svc-0 -f GRANTED"},
		{Key: "explain-plugin", Value: "explain kongplugin/platform/auth -o json -f GRANTED"},
		{Key: "grant", Value: "grant -f DENIED"},
		{Key: "diff", Value: "diff --from DENIED --to GRANTED"},
	} {
		b.Run(command.Key, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.Less(b, cli.Run(b.Context(), strings.Fields(files.Replace(command.Value)), nil, io.Discard, io.Discard), 2)
			}
		})
	}
}
