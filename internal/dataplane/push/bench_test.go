package push

import (
	"fmt"
	"testing"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/fleet"
)

// BenchmarkPlan times the one step that Apply adds before a push, beside the rendering that it overlaps.
func BenchmarkPlan(b *testing.B) {
	for _, tenants := range []int{100, 1000} {
		f := fleet.Fleet{Shape: fleet.Shared, Tenants: tenants}
		objects := store.New(f.Entries()...)
		translate := func(change store.Object) *translator.Result {
			objects.Put(store.KindOf(change).Entry(change, nil))
			return translator.Translate(objects, translator.Options{})
		}
		last := NewConfig(translate(fleet.Limit(0, 1)))
		last.prepare()
		edited, extended := translate(fleet.Limit(0, 2)), translate(f.Route(0, 0, "added"))
		settled := origin{configs: []*Config{last}, firstLoaded: true}
		for name, step := range map[string]func(){
			"render":        func() { NewConfig(edited).body() },
			"plugin edit":   func() { NewConfig(edited).stageFrom(settled) },
			"route added":   func() { NewConfig(extended).stageFrom(settled) },
			"empty gateway": func() { NewConfig(edited).stageFrom(origin{configs: []*Config{nothing}, firstLoaded: true}) },
		} {
			b.Run(fmt.Sprintf("tenants=%d/%s", tenants, name), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					step()
				}
			})
		}
	}
}
