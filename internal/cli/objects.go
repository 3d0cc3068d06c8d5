package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/store"
)

// shortNames are kubectl's, for the kinds that are named most.
var shortNames = map[string]string{
	"svc": "service", "ing": "ingress", "refgrant": "referencegrant",
	"kp": "kongplugin", "kcp": "kongclusterplugin", "kc": "kongconsumer", "kcg": "kongconsumergroup",
}

// parseObject reads KIND/NAME or KIND/NAMESPACE/NAME, with the kind spelt in any way that kubectl takes.
func parseObject(text, namespace string) (store.Ref, error) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return store.Ref{}, fmt.Errorf("%q must have the form KIND/NAME or KIND/NAMESPACE/NAME", text)
	}
	name, group, _ := strings.Cut(strings.ToLower(parts[0]), ".")
	kind, found := lo.Find(store.Kinds(), func(kind *store.Kind) bool {
		plural, singular := meta.UnsafeGuessKindToResource(kind.GroupVersionKind)
		return (group == "" || group == kind.Group) && (name == plural.Resource || lo.ValueOr(shortNames, name, name) == singular.Resource)
	})
	switch {
	case !found:
		kinds := lo.Map(store.Kinds(), func(kind *store.Kind, _ int) string { return strings.ToLower(kind.Kind) })
		return store.Ref{}, fmt.Errorf("kind %q is not one of %s", parts[0], strings.Join(slices.Sorted(slices.Values(kinds)), ", "))
	case len(parts) == 2:
		return kind.Ref(namespace, parts[1]), nil
	case !kind.Namespaced:
		return store.Ref{}, fmt.Errorf("%q: a %s has no namespace", text, kind.Kind)
	}
	return kind.Ref(parts[1], parts[2]), nil
}

// find returns an object of the input, or says why there is none.
func (t *translated) find(ref store.Ref) (*store.Entry, error) {
	if entry := t.objects.Get(ref); entry != nil {
		return entry, nil
	}
	if t.source.cluster != nil && t.source.cluster.Unread(ref) {
		return nil, fmt.Errorf("it is unknown whether %s exists: you may not read it", ref)
	}
	var elsewhere []string
	for entry := range t.objects.Entries() {
		if entry.Kind == ref.Kind && entry.Name == ref.Name {
			elsewhere = append(elsewhere, entry.Namespace)
		}
	}
	if len(elsewhere) > 0 {
		return nil, fmt.Errorf("there is no %s; namespace %s has one of that name", ref, slices.Min(elsewhere))
	}
	return nil, fmt.Errorf("there is no %s", ref)
}

// limitFlag adds the flag that keeps the text for a large cluster readable.
func limitFlag(cmd *cobra.Command) (limit func() report.Limit) {
	value := cmd.Flags().Uint16("limit", 10, "`number` of entries to show of each long list, or 0 for all")
	return func() report.Limit { return report.Limit(*value) }
}
