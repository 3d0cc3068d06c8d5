package rows

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// Step is a set of writes of one kind, which may go side by side.
type Step struct {
	Kind   *Kind
	Delete bool
	Rows   []*Row
}

// Plan is the way from the stored rows to the wanted rows.
type Plan struct {
	// Revoke deletes credentials, which waits for nothing. Write creates and replaces entities, and Prune deletes the rest.
	Revoke, Write, Prune []Step
	// HasStandIns says that Write gives some entity a temporary name, since another has its own. A second plan mends that.
	HasStandIns bool
}

// NewPlan compares two tables. With standIns, a name that passes from one entity to another is no conflict.
func NewPlan(stored, wanted Table, standIns bool) (plan Plan) {
	writes, deletes, kept := map[*Kind][]*Row{}, map[*Kind][]*Row{}, 0
	for key, row := range wanted {
		old := stored[key]
		if old != nil {
			kept++
		}
		if old == nil || old.Body != row.Body {
			writes[key.Kind] = append(writes[key.Kind], row)
		}
	}
	if kept < len(stored) {
		for key, row := range stored {
			if wanted[key] == nil {
				deletes[key.Kind] = append(deletes[key.Kind], row)
			}
		}
	}
	for _, kind := range writeOrder {
		if list := sorted(writes[kind]); len(list) > 0 {
			plan.HasStandIns = freeIDsAndNames(list, stored, deletes[kind], standIns) || plan.HasStandIns
			plan.Write = append(plan.Write, Step{Kind: kind, Rows: list})
		}
		if list := sorted(deletes[kind]); len(list) > 0 && kind.IsCredential() {
			plan.Revoke = append(plan.Revoke, Step{kind, true, list})
		} else if len(list) > 0 {
			plan.Prune = slices.Insert(plan.Prune, 0, Step{kind, true, list})
		}
	}
	return plan
}

func sorted(list []*Row) []*Row {
	slices.SortFunc(list, func(a, b *Row) int { return cmp.Or(cmp.Compare(a.Within, b.Within), cmp.Compare(a.Name, b.Name)) })
	return list
}

// freeIDsAndNames replaces the rows that want what another stored entity of their kind still has. To delete
// that entity first would leave its requests without a route, or without a plugin.
func freeIDsAndNames(writes []*Row, stored Table, deletes []*Row, standIns bool) (renamed bool) {
	kind := writes[0].Kind
	type name struct {
		field int
		value string
	}
	ids, holders := map[string]bool{}, map[name]Key{}
	if kind.identity != "id" && kind != Membership && slices.ContainsFunc(writes, func(row *Row) bool { return row.ID != "" && stored[row.Key] == nil }) {
		for key, row := range stored {
			if key.Kind == kind {
				ids[row.ID] = true
			}
		}
	}
	// An entity that stays as it is has no name that another wants.
	for _, row := range slices.Concat(deletes, lo.FilterMap(writes, func(row *Row, _ int) (*Row, bool) { return stored[row.Key], stored[row.Key] != nil })) {
		for field, value := range row.names {
			holders[name{field, value}] = row.Key
		}
	}
	for i, row := range writes {
		if ids[row.ID] {
			writes[i] = new(*row)
			writes[i].ID = ""
		}
		for field, value := range row.names {
			if holder, held := holders[name{field, value}]; standIns && held && value != "" && holder != row.Key {
				writes[i], renamed = writes[i].renamed(field), true
			}
		}
	}
	return renamed
}

// PluginsFirst moves ahead the plugins, what they refer to, and the live routes with their upstreams, so that Kong
// loads them while the rest is written. That is safe only in an empty database.
func (p *Plan) PluginsFirst(live []*kongstate.Route) {
	// needed holds ids, and the names of upstreams.
	needed := map[string]bool{}
	for _, route := range live {
		if needed[*route.ID] = true; route.Proxies() {
			needed[*route.Backend.Host] = true
		}
	}
	for _, step := range p.Write {
		for _, row := range step.Rows {
			if row.Kind == Plugin {
				for id := range strings.FieldsSeq(row.Within) {
					needed[id] = true
				}
			}
		}
	}
	var first, rest []Step
	for _, step := range p.Write {
		early, late := lo.FilterReject(step.Rows, func(row *Row, _ int) bool {
			switch row.Kind {
			case Route, Consumer, Upstream:
				return needed[row.Name]
			case Target:
				return needed[row.Within]
			}
			return row.Kind.Parent == nil
		})
		first, rest = append(first, Step{Kind: step.Kind, Rows: early}), append(rest, Step{Kind: step.Kind, Rows: late})
	}
	p.Write = slices.Concat(first, rest)
}

// Closing returns the part of the plan that deletes credentials, and that moves the targets of some upstreams.
func (p *Plan) Closing(upstreams func(name string) bool) Plan {
	targets := func(steps []Step) []Step {
		return lo.Map(steps, func(step Step, _ int) Step {
			step.Rows = lo.Filter(step.Rows, func(row *Row, _ int) bool { return row.Kind == Target && upstreams(row.Within) })
			return step
		})
	}
	return Plan{Revoke: p.Revoke, Write: targets(p.Write), Prune: targets(p.Prune)}
}
