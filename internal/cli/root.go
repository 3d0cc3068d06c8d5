// Package cli is the kongrant command: flags and printing, with one file for each subcommand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/cli/controllercmd"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/version"
)

// The exit statuses.
const (
	exitOK       = 0
	exitFindings = 1
	exitUnusable = 2
)

// errFindings ends a command that has done its work and has already printed why it fails.
var errFindings = errors.New("there are findings")

// Run runs the command line, without the program's name, and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return RunAs(ctx, "kongrant", args, stdin, stdout, stderr)
}

// RunAs is Run for a program of the given path, whose name may make it a kubectl plugin.
func RunAs(ctx context.Context, program string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot(stdout)
	args = adaptToKubectl(root, program, args)
	root.SetArgs(append([]string{}, args...)) // Cobra takes nil to mean os.Args.
	root.SetIn(stdin)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitOK
	case errors.Is(err, errFindings):
		return exitFindings
	default:
		// Cobra's suggestions and joined errors span lines; indenting marks them as one message.
		lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(err.Error(), "\t", "  ")), "\n")
		say(stderr, report.Red, "error:", lines[0])
		for _, line := range lines[1:] {
			if line != "" {
				fmt.Fprintln(stderr, " ", report.Printable(line))
			}
		}
		return exitUnusable
	}
}

func newRoot(stdout io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:   "kongrant",
		Short: "Turn Kubernetes objects into Kong Gateway configuration",
		Long: `kongrant turns Kubernetes objects into Kong Gateway configuration. It reads the objects and
annotations of Kong Ingress Controller, and lets namespaces share plugins where a grant allows it.

Exit status: 0 no errors, 1 error findings, 2 unusable input or arguments.`,
		Example: `  kongrant translate -f manifests/ > kong.json
  kongrant check -f manifests/`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(stdout)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee %q.", err, cmd.CommandPath()+" --help") //nolint:revive,staticcheck // It is printed as it is.
	})
	root.AddCommand(newTranslate(), newCheck(), newExplain(), newDiff(), newGrant(), newAdopt(), controllercmd.New(),
		newGraph(), newSchemas(), newCertificates(), newSync(), newVersion())
	for _, cmd := range root.Commands() {
		cmd.ValidArgsFunction = cobra.NoFileCompletions // Files come by flag.
	}
	// Left alone, "completion" answers an unknown shell with its help and exit status 0.
	root.InitDefaultCompletionCmd()
	completion, _ := lo.Must2(root.Find([]string{"completion"}))
	completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return root
}
