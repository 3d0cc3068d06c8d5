package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// summaryOf runs the tests of the module in dir.
func summaryOf(t *testing.T, dir string) string {
	t.Helper()
	cmd := exec.Command("go", "test", "-json", "./...")
	cmd.Dir = dir
	events, _ := cmd.Output() // Some of the tests fail on purpose.
	var out strings.Builder
	require.NoError(t, summarize(bytes.NewReader(events), &out, false))
	return out.String()
}

func moduleWith(t *testing.T, tests string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module sample\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a_test.go"), []byte("package sample\nimport \"testing\"\n"+tests), 0o600))
	return dir
}

func TestSkippedTestsAreCountedFromTheCacheToo(t *testing.T) {
	dir := moduleWith(t, `
func TestA(t *testing.T) { t.Skip("Kong is not installed (set KONG_BIN)") }
func TestB(t *testing.T) { t.Run("inner", TestA); t.Log("quiet") }
func TestC(t *testing.T) { t.Skip("run with make soak") }`)
	const last = "\nSkipped tests: 2 because Kong is not installed (set KONG_BIN); 1 that do not apply or have a target of their own (make help).\n"

	fresh, cached := summaryOf(t, dir), summaryOf(t, dir)
	assert.True(t, strings.HasSuffix(fresh, last), fresh)
	assert.Equal(t, "ok  \tsample\t(cached)"+last, cached)
}

func TestFailuresAreShown(t *testing.T) {
	for want, tests := range map[string]string{
		"a_test.go:3: wrong": `func TestA(t *testing.T) { t.Error("wrong") }`,
		"panic: lost":        `func TestA(t *testing.T) { go panic("lost"); select {} }`,
		"undefined: absent":  `func TestA(t *testing.T) { absent() }`,
	} {
		got := summaryOf(t, moduleWith(t, tests))
		assert.Contains(t, got, want)
		assert.Contains(t, got, "FAIL\tsample")
	}
}
