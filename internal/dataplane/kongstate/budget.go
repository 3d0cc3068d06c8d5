package kongstate

import (
	"slices"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// MaxPairs is how many traffic × caller instances one plugin may have. Kong needs about 15 seconds
// and over a gigabyte to load that many.
const MaxPairs = 50_000

// maxConfigBytes bounds the copies of one plugin's config that one namespace asks for. Each instance
// is rendered with its own, so a few objects could otherwise exhaust everyone's controller.
const maxConfigBytes = 128 << 20

// enforceBudget counts the product before it is expanded, and drops the newest callers.
func (b *Builder) enforceBudget(set *relationSet) {
	if !set.Paired(set.plugin.Combine) || len(set.Traffic)*len(set.Callers) <= MaxPairs {
		return
	}
	slices.SortStableFunc(set.Callers, func(x, y *attachment) int { return store.CompareAge(x.via.From, y.via.From) })
	fit := MaxPairs / len(set.Traffic)
	for _, dropped := range set.Callers[fit:] {
		dropped.via.Problem = b.Report(dropped.via.From, findings.Errorf(findings.TooManyInstances,
			"%s would have more than %d instances, so its newest callers do not get it", dropped.via.To, MaxPairs).At(dropped.via.Field).
			WithHint("it pairs %d services and routes with %d callers; split it into several plugins", len(set.Traffic), len(set.Callers)))
	}
	set.Callers = set.Callers[:fit]
}

// affords charges an instance to the namespace that asks for it. Past the limit, the traffic that
// would go without the plugin is blocked.
func (t *instanceTable) affords(instance *Instance) bool {
	const negligible = 1 << 10
	row, size := instance.decider(), len(instance.Plugin.Config)
	if size < negligible || row == nil {
		return true
	}
	account := relationKey{instance.Plugin, row.From.Namespace}
	if t.charged[account] += size; t.charged[account] <= maxConfigBytes {
		return true
	}
	if row.Problem == nil {
		row.Problem = t.builder.Report(row.From, findings.Errorf(findings.TooManyInstances,
			"the instances of %s in this namespace would repeat more than %d MiB of config", row.To, maxConfigBytes>>20).At(row.Field).
			WithHint("attach it to fewer services, routes or callers, or make its config smaller"))
	}
	switch {
	case instance.HasCaller() && instance.Binding == nil:
	case instance.Route != nil:
		instance.Route.Block(row.Problem)
	case instance.Service != nil:
		instance.Service.Break(row.Problem)
	}
	return false
}
