package effect

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
)

// Translation gives access to each gateway of a result: the one that is emitted, and the Konnect
// control planes that are only checked.
type Translation struct {
	*translator.Result
	references map[*store.Entry][]*kongstate.Reference
}

// Of wraps a result.
func Of(result *translator.Result) Translation {
	return Translation{result, lo.GroupBy(result.References, func(row *kongstate.Reference) *store.Entry { return row.From })}
}

// Gateways names the gateways of some translations. The first is the zero Ref, for the emitted one.
func Gateways(translations ...Translation) []store.Ref {
	names := []store.Ref{{}}
	for _, t := range translations {
		names = slices.AppendSeq(names, maps.Keys(t.Checked))
	}
	slices.SortFunc(names, CompareRefs)
	return slices.Compact(names)
}
