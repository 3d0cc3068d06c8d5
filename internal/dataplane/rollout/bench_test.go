package rollout

import (
	"fmt"
	"testing"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/fleet"
)

// BenchmarkPlan times the one step that Apply adds before a push, beside the rendering that it overlaps.
func BenchmarkPlan(b *testing.B) {
	for _, tenants := range []int{100, 1000} {
		f := fleet.Fleet{Shape: fleet.Shared, Tenants: tenants}
		objects := store.New(f.Entries()...)
		translate := func(change store.Object) *kongstate.KongState {
			objects.Put(store.KindOf(change).Entry(change, nil))
			return translator.Translate(objects, translator.Options{}).State
		}
		last := NewConfig(translate(fleet.Limit(0, 1)))
		last.Prepare()
		edited, extended := translate(fleet.Limit(0, 2)), translate(f.Route(0, 0, "added"))
		settled := Origin{Configs: []*Entities{last.Entities}, FirstLoaded: true}
		for name, step := range map[string]func(){
			"render":      func() { NewConfig(edited).Body() },
			"plugin edit": func() { NewConfig(edited).StageFrom(settled) },
			"route added": func() { NewConfig(extended).StageFrom(settled) },
			"empty node":  func() { NewConfig(edited).StageFrom(Origin{Configs: []*Entities{Empty}, FirstLoaded: true}) },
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
