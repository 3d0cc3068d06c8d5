package plugins

import (
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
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
func (t *instanceTable) enforceBudget(set *kongstate.Relations) {
	if !set.Paired(set.Plugin.Combine) || len(set.Traffic)*len(set.Callers) <= MaxPairs {
		return
	}
	slices.SortStableFunc(set.Callers, func(x, y *kongstate.Attachment) int { return store.CompareAge(x.Via.From, y.Via.From) })
	fit := MaxPairs / len(set.Traffic)
	for _, dropped := range set.Callers[fit:] {
		dropped.Via.Problem = t.in.Report(dropped.Via.From, findings.Errorf(findings.TooManyInstances,
			"%s would have more than %d instances, so its newest callers do not get it", dropped.Via.To, MaxPairs).At(dropped.Via.Field).
			WithHint("it pairs %d services and routes with %d callers; split it into several plugins", len(set.Traffic), len(set.Callers)))
	}
	set.Callers = set.Callers[:fit]
}

// charge counts an instance against the namespace that asks for it, and reports whether it fits.
// Past the limit, the traffic that would go without the plugin is blocked.
func (t *instanceTable) charge(instance *kongstate.Instance) bool {
	const negligible = 1 << 10
	row, size := instance.Decider(), len(instance.Plugin.Config)
	if size < negligible || row == nil {
		return true
	}
	account := kongstate.RelationKey{Plugin: instance.Plugin, Namespace: row.From.Namespace}
	if t.charged[account] += size; t.charged[account] <= maxConfigBytes {
		return true
	}
	if row.Problem == nil {
		row.Problem = t.in.Report(row.From, findings.Errorf(findings.TooManyInstances,
			"the instances of %s in this namespace would repeat more than %d MiB of config", row.To, maxConfigBytes>>20).At(row.Field).
			WithHint("attach it to fewer services, routes or callers, or make its config smaller"))
	}
	instance.BlockTraffic(row.Problem)
	return false
}
