package cli

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

var exampleCommand = regexp.MustCompile(`(?m)(^ *|\| )kongrant `)

// adaptToKubectl serves the two names under which kubectl runs a plugin, and returns the arguments to use.
func adaptToKubectl(root *cobra.Command, program string, args []string) []string {
	switch strings.TrimSuffix(filepath.Base(program), ".exe") {
	case "kubectl_complete-kongrant":
		return append([]string{cobra.ShellCompRequestCmd}, args...)
	case "kubectl-kongrant":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl kongrant"}
		for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
			cmd.Example = exampleCommand.ReplaceAllString(cmd.Example, "${1}kubectl kongrant ")
			// kubectl's own completion covers its plugins.
			cmd.Hidden = cmd.Hidden || cmd.Name() == "completion"
		}
	}
	return args
}
