package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/kongrant/kongrant/test/testenv"
)

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "schemas.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return " --schemas " + path
}

func TestCheckAgainstSavedSchemas(t *testing.T) {
	const catalog = `{"version": 1, "edition": "community", "plugins": {"ip-restriction": {"fields": "odd"}, "rate-limiting": {"fields": [
		{"config": {"type": "record", "fields": [{"minute": {"type": "number"}}]}}]}}}`
	utf16 := lo.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(catalog))
	for _, text := range []string{catalog, "\ufeff" + catalog, utf16} {
		got := run(t, "check -f testdata/config.yaml"+saved(t, text), "")
		require.Equal(t, 1, got.status)
		require.Contains(t, got.stdout, "config.yaml:6: error InvalidPlugin: KongPlugin default/typo\n  config.minutes is not a field")
		require.Contains(t, got.stdout, "config.minute must be a number, not a string (the value comes from a Secret)")
		require.NotContains(t, got.stdout, "hidden")
		require.Contains(t, got.stderr, "not checked for ip-restriction")
	}
	require.Contains(t, run(t, "translate -f testdata/config.yaml"+saved(t, catalog), "").stdout, "request-termination")
	require.NotContains(t, run(t, "translate -f testdata/config.yaml", "").stdout, "request-termination")
	require.Contains(t, run(t, "check"+granted+saved(t, catalog), "").stdout, `the gateway has no plugin "key-auth"`)
	limited := inFile(t, ingress("shop/api", "limit", "shop.test")+service("shop/api", "")+plugin("shop/limit", "rate-limiting, config: {minute: 5}"))
	require.Equal(t, []string{"shop blocked route"}, changesOf(t,
		run(t, "diff -o json -f - --from "+limited+saved(t, catalog), plugin("shop/limit", "rate-limiting, config: {minutes: 5}"))))

	got := run(t, "check"+granted+saved(t, ""), "")
	require.Equal(t, 2, got.status)
	require.Contains(t, got.stderr, "it is not JSON")
}

func TestCheckAgainstKong(t *testing.T) {
	url := " --kong-admin-url " + testenv.StartKong(t, testenv.KongOptions{}).AdminURL
	catalog := run(t, "schemas"+url, "")
	require.Equal(t, catalog, run(t, "schemas"+url, ""))
	const line = "check -f testdata/config.yaml -o json"
	offline := []string{"error InvalidPlugin patched", "error InvalidPlugin typo", "error InvalidPlugin api"}
	require.ElementsMatch(t, offline, verdicts(t, run(t, line+saved(t, catalog.stdout), "")))

	// Only a Lua function compares the limits.
	got := run(t, line+url, "")
	require.ElementsMatch(t, append(offline, "error InvalidPlugin office"), verdicts(t, got))
	require.Contains(t, got.stdout, "cannot be lower than the limit for second")
	require.NotContains(t, fmt.Sprint(got), "hidden")
	require.Empty(t, got.stderr)
}
