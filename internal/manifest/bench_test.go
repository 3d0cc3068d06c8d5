package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kongrant/kongrant/pkg/findings"
)

func manyObjects(count int) []string {
	documents := make([]string, count)
	for i := range documents {
		documents[i] = strings.Replace([]string{service, plugin}[i%2], "name: ", fmt.Sprintf("name: n%d-", i), 1)
	}
	return documents
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{5_000, 50_000} {
		text := strings.Join(manyObjects(count), "---\n")
		b.Run(fmt.Sprintf("objects=%d", count), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustRead(b, text)
			}
		})
	}
}

// BenchmarkLocate has one finding for each item of a single List.
func BenchmarkLocate(b *testing.B) {
	for _, count := range []int{1_000, 10_000} {
		set := mustRead(b, asList("List", manyObjects(count)...))
		list := make([]findings.Finding, count)
		for i, entry := range set.Entries {
			list[i] = findings.Finding{Kind: entry.Kind, Namespace: entry.Namespace, Name: entry.Name, Field: "metadata.name"}
		}
		b.Run(fmt.Sprintf("findings=%d", count), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				set.Locate(list)
			}
		})
	}
}
