// Package cliflags has the flags that several subcommands share.
package cliflags

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"
)

// choice is the value of a flag that takes one of a few words.
type choice[T ~string] struct {
	value   *T
	allowed []string
}

// Choice adds such a flag, with its completion. The first word is the default.
func Choice[T ~string](cmd *cobra.Command, value *T, name, shorthand, usage string, allowed ...T) {
	*value = allowed[0]
	words := lo.Map(allowed, func(word T, _ int) string { return string(word) })
	cmd.Flags().VarP(choice[T]{value, words}, name, shorthand, usage)
	lo.Must0(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func (c choice[T]) String() string { return string(*c.value) }

func (c choice[T]) Type() string { return strings.Join(c.allowed, "|") }

func (c choice[T]) Set(word string) error {
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = T(word)
	return nil
}

// ObjectName returns the value of a flag that names a namespaced object.
func ObjectName(name *types.NamespacedName) pflag.Value { return objectName{name} }

type objectName struct{ *types.NamespacedName }

func (n objectName) String() string { return strings.TrimPrefix(n.NamespacedName.String(), "/") }

func (n objectName) Type() string { return "namespace/name" }

func (n objectName) Set(text string) error {
	n.Namespace, n.Name, _ = strings.Cut(text, "/")
	if n.Namespace == "" || n.Name == "" || strings.Contains(n.Name, "/") {
		return errors.New("must be NAMESPACE/NAME")
	}
	return nil
}
