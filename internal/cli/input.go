package cli

import (
	"errors"
	"fmt"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/report"
)

// inputFlags say which objects a command reads.
type inputFlags struct {
	paths     []string
	namespace string
}

func (f *inputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil, "`path` of a manifest file or folder, or - for standard input; repeatable")
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "default", "`namespace` of the objects that name none")
	lo.Must0(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	lo.Must0(cmd.RegisterFlagCompletionFunc("namespace", cobra.NoFileCompletions))
}

// load reads the objects, and says on standard error what it passed over.
func (f *inputFlags) load(cmd *cobra.Command) (*manifest.Set, error) {
	if len(f.paths) == 0 {
		return nil, errors.New(`no input: name a file or folder with -f, or standard input with "-f -"`)
	}
	set, err := manifest.Load(f.paths, cmd.InOrStdin(), f.namespace)
	if err != nil {
		return nil, err
	}
	for _, skipped := range set.Skipped {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: skipped: %s\n", report.Printable(skipped.Path), skipped.Why)
	}
	return set, nil
}

// noArguments is for commands whose input comes by flag. A shell expands -f *.yaml into arguments.
func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q: put -f before each file or folder", args[0])
	}
	return nil
}
