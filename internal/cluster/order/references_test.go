package order

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
)

const goldenInputs = "../../../test/golden/cases/*/in.yaml"

// A lookup that the translation gains must be added to references.go, or the controller would never fetch its Secret.
func TestEveryLookupOfATranslationIsAKnownReference(t *testing.T) {
	inputs, err := filepath.Glob(goldenInputs)
	require.NoError(t, err)
	kinds := []*store.Kind{
		store.Secrets.Kind, store.ConfigMaps.Kind, store.Services.Kind, store.KongUpstreamPolicies.Kind, store.KongIngresses.Kind, store.Namespaces.Kind,
	}
	checked := map[*store.Kind]int{}
	for _, input := range inputs {
		set, err := manifest.Load([]string{input}, nil, "default")
		require.NoError(t, err)
		// The boundary also looks up what an untrusted backend's name resolves to. No order could help
		// there, for Kong asks cluster DNS, which does not wait for the controller.
		translation := translator.Options{Trusted: stage.Trust{stage.AllNamespaces: true}}
		translation.Target.Edition = kongspec.Enterprise
		flags, _ := os.ReadFile(filepath.Join(filepath.Dir(input), "flags"))
		if name := regexp.MustCompile(`--control-plane=(\S+)/(\S+)`).FindStringSubmatch(string(flags)); name != nil {
			translation.Operator.ControlPlane = types.NamespacedName{Namespace: name[1], Name: name[2]}
		}
		result := translator.Translate(store.New(set.Entries...), translation)
		reads := result.Reads

		known := map[store.Ref]bool{}
		for _, entry := range set.Entries {
			for _, ref := range (Options{IngressClass: "kong"}).referencesOf(entry) {
				if ref.target.Kind != nil {
					known[ref.target.Kind.Ref(ref.target.Namespace, ref.target.Name)] = true
				}
			}
		}
		lookups := slices.Clone(reads.Missed)
		for _, entry := range set.Entries {
			if entry.Defect == nil && !entry.Type.Matters(entry.Object) && reads.Concern(entry) {
				lookups = append(lookups, entry.Ref)
			}
		}
		for _, service := range result.State.Services {
			if service.Policy != nil {
				lookups = append(lookups, service.Policy.Ref)
			}
		}
		for _, ref := range lookups {
			if kind := store.KindOfRef(ref); slices.Contains(kinds, kind) && ref.Name != "" {
				assert.True(t, known[ref], "%s: %s", input, ref)
				checked[kind]++
			}
		}
	}
	for _, kind := range kinds {
		assert.Positive(t, checked[kind], "no case looks up a %s", kind.Kind)
	}
}
