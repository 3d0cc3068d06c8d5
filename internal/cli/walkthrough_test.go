package cli_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the output shown in the guides")

var codeBlock = regexp.MustCompile("(?ms)^```(console|yaml title=\"(.*?)\")\n(.*?)^```$")

func TestWalkthrough(t *testing.T) { replay(t, "walkthrough.md", t.TempDir()) }

func TestGuideForManyTeams(t *testing.T) { replay(t, "multi-tenancy.md", "../..") }

// replay saves a page's files in a folder, runs its commands there, and compares the output that it shows.
func replay(t *testing.T, name, folder string) {
	path := lo.Must(filepath.Abs("../../docs/" + name))
	page := string(lo.Must(os.ReadFile(path)))
	t.Chdir(folder)
	commands := 0
	replayed := codeBlock.ReplaceAllStringFunc(page, func(block string) string {
		parts := codeBlock.FindStringSubmatch(block)
		if file := parts[2]; file != "" {
			require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
			require.NoError(t, os.WriteFile(file, []byte(parts[3]), 0o600))
			return block
		}
		session, last := "```console\n", outcome{}
		for line := range strings.Lines(parts[3]) {
			if command, isCommand := strings.CutPrefix(strings.TrimSpace(line), "$ "); isCommand {
				last = shell(t, command, last.status)
				session += line + last.stdout + last.stderr
				commands++
			}
		}
		return session + "```"
	})
	require.Equal(t, strings.Count(page, "\n$ "), commands)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(replayed), 0o644))
		return
	}
	require.Equal(t, page, replayed)
}

// shell runs the few kinds of command that the page uses.
func shell(t *testing.T, command string, lastStatus int) outcome {
	t.Helper()
	if command == "echo $?" {
		return outcome{stdout: fmt.Sprintln(lastStatus)}
	}
	program, arguments, _ := strings.Cut(command, " ")
	if program == "cat" {
		return outcome{stdout: string(lo.Must(os.ReadFile(arguments)))}
	}
	require.Equal(t, "kongrant", program)
	arguments, target, redirected := strings.Cut(arguments, " > ")
	got := run(t, arguments, "")
	if redirected {
		require.NoError(t, os.WriteFile(target, []byte(got.stdout), 0o600))
		got.stdout = ""
	}
	return got
}
