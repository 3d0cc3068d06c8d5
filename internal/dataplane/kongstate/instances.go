package kongstate

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Scope is the set of entities that a request must have for an instance to run. Empty is global.
type Scope struct {
	Service  *Service
	Route    *Route
	Consumer *Consumer
	Group    *ConsumerGroup
}

// HasCaller reports whether the scope names a consumer or a group.
func (s Scope) HasCaller() bool { return s.Consumer != nil || s.Group != nil }

// HasTraffic reports whether the scope names a service or a route.
func (s Scope) HasTraffic() bool { return s.Service != nil || s.Route != nil }

// Handles holds the text by which a configuration refers to each entity of a scope, or "".
type Handles struct{ Service, Route, Consumer, Group string }

// Handles returns the entities' names, or the id of a consumer that has no username.
func (s Scope) Handles() (h Handles) {
	if s.Service != nil {
		h.Service = *s.Service.Name
	}
	if s.Route != nil {
		h.Route = *s.Route.Name
	}
	if s.Consumer != nil {
		h.Consumer = s.Consumer.FriendlyName()
	}
	if s.Group != nil {
		h.Group = *s.Group.Name
	}
	return h
}

// Instance is one Kong plugin entity.
type Instance struct {
	Plugin *Plugin
	Scope
	// Name is the plugin's instance_name, made unique.
	Name string
	// Traffic and Caller are the references that led to the instance. Both are nil for a global or
	// generated plugin.
	Traffic, Caller *Reference
	// Binding is the KongPluginBinding that asked for the instance, if one did.
	Binding *store.Entry
	// Displaced holds the instances of other plugins that lost the scope to this one.
	Displaced []*Instance
	// Blocks marks an instance that is only there to close a blocked route.
	Blocks bool
}

// ID returns the instance's id, which depends on its type and scope only.
func (i *Instance) ID() string {
	entity := kong.Plugin{Name: &i.Plugin.Type}
	if i.Service != nil {
		entity.Service = &i.Service.Service
	}
	if i.Route != nil {
		entity.Route = &i.Route.Route
	}
	if i.Consumer != nil {
		entity.Consumer = &i.Consumer.Consumer
	}
	if i.Group != nil {
		entity.ConsumerGroup = &i.Group.ConsumerGroup
	}
	lo.Must0(entity.FillID("")) // It fails only without a type.
	return *entity.ID
}

// Tags returns the plugin's tags, and the user's own on the binding.
func (i *Instance) Tags() []*string {
	if i.Binding == nil {
		return Tags(i.Plugin.Source)
	}
	own := lo.Filter(Tags(i.Binding), func(tag *string, _ int) bool { return annotations.IsUserTag(*tag) })
	return lo.UniqBy(slices.Concat(Tags(i.Plugin.Source), own), lo.FromPtr)
}

// decider returns the reference whose list orders the instance against its rivals.
func (i *Instance) decider() *Reference { return cmp.Or(i.Caller, i.Traffic) }

func (i *Instance) beats(rival *Instance) bool {
	if i.Plugin.Disabled != rival.Plugin.Disabled {
		return rival.Plugin.Disabled
	}
	rank := func(instance *Instance) int {
		if instance.Plugin.IsGenerated() {
			return math.MinInt
		}
		return instance.decider().Rank
	}
	return rank(i) < rank(rival)
}

// slot is what Kong allows one instance for.
type slot struct {
	pluginType string
	Scope
}

// instanceTable holds at most one instance per slot.
type instanceTable struct {
	builder   *Builder
	instances []*Instance
	places    map[slot]int
	charged   map[relationKey]int
}

func newInstanceTable(b *Builder) *instanceTable {
	// Most references become one instance.
	expected := len(b.references)
	return &instanceTable{builder: b, instances: make([]*Instance, 0, expected), places: make(map[slot]int, expected), charged: map[relationKey]int{}}
}

// offer adds an instance, or settles its conflict with the one in its slot. A conflict blocks
// nothing, because it can come from a caller in another namespace leaving.
func (t *instanceTable) offer(instance *Instance) {
	if !t.affords(instance) {
		return
	}
	place, taken := t.place(instance)
	if !taken {
		return
	}
	winner, loser := t.instances[place], instance
	if instance.beats(winner) {
		winner, loser = loser, winner
	}
	t.instances[place] = winner
	winner.Displaced = append(winner.Displaced, loser.Displaced...)
	if loser.Plugin != winner.Plugin {
		winner.Displaced = append(winner.Displaced, loser)
	}
	if row := loser.decider(); row != nil && loser.Plugin != winner.Plugin {
		rival := lo.Ternary(winner.Plugin.IsGenerated(), "the one made from the route's own settings", winner.Plugin.Source.String())
		t.builder.Report(row.From, findings.Errorf(findings.Conflict, "%s does not run: it is a second %s plugin for the same requests, after %s",
			row.To, loser.Plugin.Type, rival).Naming(winner.Plugin.Source.Ref).At(row.Field))
	}
}

// force adds an instance in place of whichever has its slot.
func (t *instanceTable) force(instance *Instance) {
	place, _ := t.place(instance)
	t.instances[place] = instance
}

// place returns the index of an instance's slot. If that was free, the instance now has it.
func (t *instanceTable) place(instance *Instance) (place int, taken bool) {
	key := slot{instance.Plugin.Type, instance.Scope}
	if place, taken = t.places[key]; !taken {
		place = len(t.instances)
		t.places[key], t.instances = place, append(t.instances, instance)
	}
	return place, taken
}

// runs reports whether an enabled instance of the type has exactly this scope.
func (t *instanceTable) runs(pluginType string, scope Scope) bool {
	place, taken := t.places[slot{pluginType, scope}]
	return taken && !t.instances[place].Plugin.Disabled
}

// named returns the instances with their instance names. Kong wants those unique across all types,
// so each gets a suffix for its scope; the oldest plugin keeps the short one where two collide.
func (t *instanceTable) named() []*Instance {
	named := lo.Filter(t.instances, func(i *Instance, _ int) bool { return i.Plugin.InstanceName != "" })
	slices.SortStableFunc(named, func(x, y *Instance) int { return store.CompareAge(x.Plugin.Source, y.Plugin.Source) })
	used := make(map[string]bool, len(named))
	for _, instance := range named {
		instance.Name = instance.Plugin.InstanceName
		scope := scopeText(instance.Handles())
		if scope != "" {
			sum := sha256.Sum256([]byte(scope))
			instance.Name += "-" + hex.EncodeToString(sum[:])[:9]
		}
		for used[instance.Name] {
			instance.Name += "-" + fingerprint(instance.Plugin.Source.String(), scope)[:16]
		}
		used[instance.Name] = true
	}
	return t.instances
}

// scopeText is the text whose hash Kong Ingress Controller puts in instance names.
func scopeText(h Handles) (text string) {
	for _, part := range [][2]string{{"_service-", h.Service}, {"_route-", h.Route}, {"_consumer-", h.Consumer}, {"_group-", h.Group}} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	return text
}
