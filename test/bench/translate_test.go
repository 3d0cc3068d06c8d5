package bench

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/kongrant"
	"github.com/kongrant/kongrant/test/fleet"
)

func eachFleet(b *testing.B, run func(*testing.B, fleet.Fleet)) {
	for _, f := range fleet.Pairs() {
		b.Run(f.String(), func(b *testing.B) {
			b.ReportAllocs()
			run(b, f)
		})
	}
}

// BenchmarkLibrary is pkg/kongrant on objects in memory, with nothing kept between calls.
func BenchmarkLibrary(b *testing.B) {
	eachFleet(b, func(b *testing.B, f fleet.Fleet) {
		var objects []runtime.Object
		for _, object := range f.Objects() {
			objects = append(objects, object)
		}
		for b.Loop() {
			result, err := kongrant.Translate(objects, kongrant.Options{})
			if err != nil || result.HasErrors() {
				b.Fatal(err, result)
			}
			result.DBLess()
		}
	})
}

// BenchmarkChange is the controller's work for one edit: translate, and render what differs.
func BenchmarkChange(b *testing.B) {
	eachFleet(b, func(b *testing.B, f fleet.Fleet) {
		entries := f.Entries()
		for _, entry := range entries {
			entry.Object.SetUID(uuid.NewUUID())
		}
		objects := store.New(entries...)
		result := translator.Translate(objects, translator.Options{})
		var renderer render.Renderer
		size := renderer.Render(result.State).Len()
		for limit := 1; b.Loop(); limit++ {
			objects.Put(store.KongPlugins.Entry(fleet.Limit(limit%f.Tenants, limit), nil))
			result = translator.Translate(objects, translator.Options{Target: translator.Target{Accepted: result.Memory}})
			renderer.Render(result.State)
		}
		b.ReportMetric(float64(size), "config-bytes")
	})
}
