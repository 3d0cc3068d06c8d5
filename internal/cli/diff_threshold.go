package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/analysis/diff"
)

var thresholdNames = []string{"change", "protection-changed", "protection-lost", "outage", "never"}

// thresholds is the value of diff's --fail-on: one or more of thresholdNames, joined by commas.
type thresholds []string

func (t *thresholds) register(cmd *cobra.Command) {
	*t = thresholds{thresholdNames[0]}
	cmd.Flags().Var(t, "fail-on", "what gives exit status 1; join several with commas")
	lo.Must0(cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(thresholdNames, cobra.ShellCompDirectiveNoFileComp)))
}

func (t *thresholds) String() string { return strings.Join(*t, ",") }

func (t *thresholds) Type() string { return strings.Join(thresholdNames, "|") }

func (t *thresholds) Set(text string) error {
	*t = strings.Split(text, ",")
	for i, word := range *t {
		if (*t)[i] = strings.TrimSpace(word); !slices.Contains(thresholdNames, (*t)[i]) {
			return fmt.Errorf("must be one of %s", strings.Join(thresholdNames, ", "))
		}
	}
	return nil
}

func (t *thresholds) reachedBy(c *diff.Change) bool {
	reaches := map[string]bool{
		"change": true, "protection-changed": c.ProtectionLost || c.Unjudged || c.Direction != "", "protection-lost": c.ProtectionLost, "outage": c.Outage,
	}
	return slices.ContainsFunc(*t, func(name string) bool { return reaches[name] })
}
