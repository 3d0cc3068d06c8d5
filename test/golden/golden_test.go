// Package golden holds a folder per case: in.yaml, optional command-line flags, and the expected
// kong.json and findings.txt. Where the namespace boundary changes the configuration, trusted.json
// holds it with every namespace trusted. `make golden-update` rewrites the expected files.
package golden

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/cli"
	"github.com/kongrant/kongrant/test/testenv"
)

var update = flag.Bool("update", false, "rewrite the expected output")

type goldenCase struct {
	name, dir string
	flags     []string
}

func cases(t *testing.T) []goldenCase {
	t.Helper()
	inputs, err := filepath.Glob("cases/*/in.yaml")
	if err != nil || len(inputs) == 0 {
		t.Fatalf("no cases found: %v", err)
	}
	var all []goldenCase
	for _, input := range inputs {
		dir := filepath.Dir(input)
		flags, err := os.ReadFile(filepath.Join(dir, "flags"))
		if err != nil && !os.IsNotExist(err) {
			t.Fatal(err)
		}
		all = append(all, goldenCase{filepath.Base(dir), dir, strings.Fields(string(flags))})
	}
	return all
}

// run runs a command on the case's input, from standard input so that no path shows in findings.
func (c goldenCase) run(t *testing.T, command ...string) []byte {
	t.Helper()
	var stdout, stderr bytes.Buffer
	input := bytes.NewReader(c.read(t, "in.yaml"))
	if status := cli.Run(t.Context(), slices.Concat(command, []string{"-f", "-"}, c.flags), input, &stdout, &stderr); status > 1 {
		t.Fatalf("%v exited with %d: %s", command, status, &stderr)
	}
	return stdout.Bytes()
}

func (c goldenCase) read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(c.dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func (c goldenCase) expect(t *testing.T, name string, got []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(filepath.Join(c.dir, name), got, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(strings.Split(string(c.read(t, name)), "\n"), strings.Split(string(got), "\n")); diff != "" {
		t.Errorf("%s differs (-want +got); `make golden-update` accepts the change:\n%s", name, diff)
	}
}

func (c goldenCase) expectNo(t *testing.T, name string) {
	t.Helper()
	if *update {
		_ = os.Remove(filepath.Join(c.dir, name)) // It is mostly absent already.
	}
	assert.NoFileExists(t, filepath.Join(c.dir, name), "the namespace boundary no longer changes this case")
}

func (c goldenCase) flag(name, otherwise string) string {
	for _, word := range c.flags {
		if value, found := strings.CutPrefix(word, "--"+name+"="); found {
			return value
		}
	}
	return otherwise
}

func TestGolden(t *testing.T) {
	for _, c := range cases(t) {
		t.Run(c.name, func(t *testing.T) {
			config, trusted := c.run(t, "translate"), c.run(t, "translate", "--trusted-namespaces=*")
			c.expect(t, "kong.json", config)
			if bytes.Equal(config, trusted) {
				c.expectNo(t, "trusted.json")
			} else {
				c.expect(t, "trusted.json", trusted)
			}
			report := c.run(t, "check")
			c.expect(t, "findings.txt", report)
			// The cases mark their Secrets' values with this word.
			if bytes.Contains(report, []byte("hidden")) {
				t.Errorf("a finding shows a value from a Secret:\n%s", report)
			}
		})
	}
}

func TestRealKongAcceptsEveryGolden(t *testing.T) {
	byFlavor := map[string][]goldenCase{}
	for _, c := range cases(t) {
		flavor := c.flag("router-flavor", "traditional_compatible")
		byFlavor[flavor] = append(byFlavor[flavor], c)
	}
	for flavor, list := range byFlavor {
		t.Run(flavor, func(t *testing.T) {
			kong := testenv.StartKong(t, testenv.KongOptions{RouterFlavor: flavor})
			for _, c := range list {
				t.Run(c.name, func(t *testing.T) {
					if c.flag("kong-edition", "community") != "community" {
						t.Skip("this output is for Kong Enterprise")
					}
					if err := kong.PostConfig(t.Context(), c.read(t, "kong.json")); err != nil {
						t.Error(err)
					}
				})
			}
		})
	}
}
