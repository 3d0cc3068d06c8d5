package explain

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

// idleList gathers what does not run on one route, with one entry for each plugin and cause.
type idleList struct {
	entries []Idle
	places  map[idleKey]int
	named   map[idleKey]bool
	// seen holds the plugins that some chain accounts for.
	seen map[*kongstate.Plugin]bool
}

type idleKey struct {
	plugin, namedBy store.Ref
	message         string
}

func (l *idleList) add(plugin store.Ref, reason, message string, namedBy ...store.Ref) {
	place := lazy.Get(l.places, idleKey{plugin: plugin, message: message}, func() int {
		l.entries = append(l.entries, Idle{Plugin: plugin, Reason: reason, Message: message})
		return len(l.entries) - 1
	})
	for _, by := range namedBy {
		if key := (idleKey{plugin, by, message}); !l.named[key] {
			l.named[key], l.entries[place].NamedBy = true, append(l.entries[place].NamedBy, by)
		}
	}
}

// addChain adds what is idle in a chain. Only the first chain speaks for instances that have no caller.
func (l *idleList) addChain(plugins chain.Chain, first bool) {
	for _, instance := range plugins.Runs {
		l.seen[instance.Plugin] = true
	}
	for _, idle := range plugins.Idle {
		l.seen[idle.Plugin] = true
		samePlugin := idle.Cause == chain.Outranked && idle.Rival.Plugin == idle.Plugin
		if !samePlugin && (first || idle.HasCaller()) {
			l.add(idle.Plugin.Source.Ref, string(idle.Cause), whyIdle(idle), namersOf(idle.Instance)...)
		}
	}
}

const routeBlocked = "the route is blocked"

func whyIdle(idle chain.Idle) string {
	switch idle.Cause {
	case chain.Outranked:
		return fmt.Sprintf("Kong runs one %s, and %s (%s) outranks it", idle.Plugin.Type, idle.Rival.Plugin.Source.Ref, effect.ScopeName(idle.Rival.Scope))
	case chain.Conflict:
		return fmt.Sprintf("%s is a %s for the same requests, and comes first", idle.Rival.Plugin.Source.Ref, idle.Plugin.Type)
	case chain.RouteBlocked:
		return routeBlocked
	case chain.Disabled:
		return "it is disabled"
	case chain.OtherProtocol:
		return "its protocols field lists none of this route's protocols"
	default:
		return "it is for particular callers, and no plugin identifies the caller before " + idle.Plugin.Type + " runs"
	}
}

// addDeclared adds the plugins that are asked for and have no instance here.
func (e *explainer) addDeclared(idle *idleList, route *kongstate.Route) {
	failed := func(row *kongstate.Reference) {
		idle.add(row.To, string(row.Problem.Reason), row.Problem.Message, row.From.Ref)
	}
	for _, row := range e.Declared(route) {
		switch {
		case !kongstate.IsPlugin(row.To) || e.only != "" && row.Plugin != nil && row.Plugin.Type != e.only:
			continue
		case row.Problem != nil:
			failed(row)
		case idle.seen[row.Plugin]:
		case effect.Blocked(route):
			idle.add(row.To, string(chain.RouteBlocked), routeBlocked, row.From.Ref)
		case row.Field == kongstate.PluginRefField:
			idle.add(row.To, OtherCallers, "its binding has other targets, or is not in effect", row.From.Ref)
		case e.chosen != nil:
			idle.add(row.To, OtherCallers, "it runs only for the callers that name it too, and this one is not among them", row.From.Ref)
		default:
			idle.add(row.To, NoCaller, "it runs only for the callers that name it too, and none does", row.From.Ref)
		}
		if e.chosen == nil {
			lo.ForEach(e.refused[row.To], func(row *kongstate.Reference, _ int) { failed(row) })
		}
	}
	for _, consumer := range e.chosen {
		rows := slices.Clone(e.ReferencesOf(consumer.Source))
		for _, group := range consumer.Groups {
			rows = append(rows, e.ReferencesOf(group.Source)...)
		}
		for _, row := range rows {
			if row.Problem != nil && kongstate.IsPlugin(row.To) {
				failed(row)
			}
		}
	}
}
