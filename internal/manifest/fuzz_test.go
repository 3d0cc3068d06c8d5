package manifest_test

import (
	"maps"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Whatever loads has a position, and a sound object is as sound when read again from memory.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{clean, asJSON(plugin), asList("List", service, plugin), pluginHead + "  a: &a {b: [1, yes]}\n  <<: *a\n"} {
		f.Add(seed, "spec.ports[0].port")
	}
	f.Fuzz(func(t *testing.T, text, field string) {
		set, err := read(text)
		if err != nil {
			return
		}
		for _, entry := range set.Entries {
			list := []findings.Finding{{Kind: entry.Kind, Namespace: entry.Namespace, Name: entry.Name, Field: field}}
			if set.Locate(list); list[0].Line < 1 {
				t.Errorf("%s has no line", entry.Ref)
			}
			if entry.Defect != nil {
				continue
			}
			again, err := manifest.FromObjects([]runtime.Object{entry.Object}, nil, "other")
			if err != nil || again[0].Defect != nil || again[0].Ref != entry.Ref || !maps.Equal(again[0].Annotations(), entry.Annotations()) {
				t.Errorf("%s read again: %v, %v", entry.Ref, again, err)
			}
		}
	})
}
