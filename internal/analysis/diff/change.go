// Package diff compares two translations by their effect on requests.
package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// Kind is what happens in a change.
type Kind string

// What can happen to a plugin, a route or another entity.
const (
	Lost Kind = "lost"
	// Narrowed is a plugin that ran for every caller and now runs for some. Widened is the reverse.
	Narrowed Kind = "narrowed"
	// Overridden is a plugin that gives way to one that callers from another namespace bring along.
	Overridden Kind = "overridden"
	Blocked    Kind = "blocked"
	Opened     Kind = "opened"
	// Refused is requests that a running Kong serves, and that a route would answer with an error.
	Refused Kind = "refused"
	// Rerouted is requests that another object's route now gets.
	Rerouted Kind = "rerouted"
	Widened  Kind = "widened"
	Gained   Kind = "gained"
	Changed  Kind = "changed"
	Removed  Kind = "removed"
	Added    Kind = "added"
	// Unknown is a change that depends on an object which the user may not read.
	Unknown Kind = "unknown"
)

var kindOrder = []Kind{Lost, Narrowed, Overridden, Unknown, Blocked, Refused, Opened, Rerouted, Widened, Gained, Changed, Removed, Added}

// Change is one thing that happens in one namespace, with all the routes that it happens on.
type Change struct {
	Kind Kind `json:"kind"`
	// Namespace is that of the routes, or else of the objects. It is "" for cluster-scoped ones.
	Namespace string `json:"namespace"`
	// ControlPlane is set for a Konnect control plane that was not selected.
	ControlPlane store.Ref `json:"controlPlane,omitzero"`
	// Gateway is set for the Kong of a managed Gateway that was not selected.
	Gateway store.Ref `json:"gateway,omitzero"`
	// Environment is set if the overlays of a repository are compared.
	Environment string `json:"environment,omitempty"`
	// Subject is a type of plugin, or a kind of entity such as "route" or "consumer".
	Subject string `json:"subject"`
	// ProtectionLost marks requests that may reach a backend without a check that they had to pass.
	ProtectionLost bool `json:"protectionLost"`
	// Unjudged marks a protection that stays with other settings, which may be weaker.
	Unjudged bool `json:"unjudged"`
	// Direction is set for a protection whose new settings are plainly weaker or stronger.
	Direction Direction `json:"direction,omitempty"`
	// Outage marks routes that served, and are blocked or gone with no other route to the same backend.
	Outage bool `json:"outage"`
	// Untouched marks a namespace in which no object changed.
	Untouched bool `json:"untouched"`
	// Before and After are the sources of a plugin.
	Before *store.Ref `json:"before,omitempty"`
	After  *store.Ref `json:"after,omitempty"`
	// Callers are those whom it concerns; for Narrowed and Widened, those who have the plugin on both
	// sides. With none it concerns every caller, less the Except.
	Callers Callers       `json:"callers,omitzero"`
	Except  Callers       `json:"except,omitzero"`
	Edits   []effect.Edit `json:"edits,omitempty"`
	Detail  string        `json:"detail,omitempty"`
	// Routes is empty for a plugin that follows its callers to every route.
	Routes  []effect.Route `json:"routes,omitempty"`
	Objects []store.Ref    `json:"objects,omitempty"`
	// Requests are examples, if the old side is a running Kong.
	Requests []string `json:"requests,omitempty"`
	// Grants permit the references behind the new state.
	Grants []store.Ref `json:"grants,omitempty"`
}

// MaxNames is how many consumers a change names, so that output does not grow as routes × consumers.
const MaxNames = 100

// Callers is a set of consumers.
type Callers struct {
	Count int         `json:"count"`
	First []store.Ref `json:"first"`
}

func (c *Callers) add(consumer *kongstate.Consumer) {
	if c.Count++; c.Count <= MaxNames {
		c.First = append(c.First, consumer.Source.Ref)
	}
}

// Severe reports whether protection is lost in a namespace whose owners changed nothing.
func (c *Change) Severe() bool { return c.ProtectionLost && c.Untouched }

// changeList merges the changes that differ only in their routes, objects and grants.
type changeList struct {
	changes []*Change
	byKey   map[changeKey]*Change
}

type changeKey struct {
	kind                             Kind
	namespace, subject, detail, rest string
	protectionLost, outage, onRoutes bool
	before, after                    store.Ref
}

func (l *changeList) add(change Change) {
	key := changeKey{
		change.Kind, change.Namespace, change.Subject, change.Detail, "", change.ProtectionLost, change.Outage, change.Routes != nil,
		lo.FromPtr(change.Before), lo.FromPtr(change.After),
	}
	if change.Callers.Count+change.Except.Count+len(change.Edits) > 0 {
		key.rest = fmt.Sprint(change.Callers, change.Except, change.Edits)
	}
	if first := l.byKey[key]; first != nil {
		first.Routes, first.Objects = append(first.Routes, change.Routes...), append(first.Objects, change.Objects...)
		first.Grants, first.Requests = append(first.Grants, change.Grants...), append(first.Requests, change.Requests...)
	} else {
		l.byKey[key], l.changes = &change, append(l.changes, &change)
	}
}

// sorted puts the gravest first: protection lost in untouched namespaces, then in the others.
func sorted(changes []*Change) []*Change {
	for _, c := range changes {
		c.Routes, c.Objects, c.Grants = lo.Uniq(c.Routes), lo.Uniq(c.Objects), lo.Uniq(c.Grants)
		slices.SortStableFunc(c.Routes, func(a, b effect.Route) int { return effect.CompareRefs(a.Object, b.Object) })
		c.Requests = lo.Uniq(c.Requests)
		slices.SortFunc(c.Objects, effect.CompareRefs)
	}
	gravity := func(c *Change) int { return lo.Count([]bool{c.ProtectionLost, c.Severe()}, true) }
	slices.SortStableFunc(changes, func(a, b *Change) int {
		return cmp.Or(gravity(b)-gravity(a), cmp.Compare(a.Namespace, b.Namespace),
			slices.Index(kindOrder, a.Kind)-slices.Index(kindOrder, b.Kind), chain.CompareTypes(a.Subject, b.Subject))
	})
	return changes
}
